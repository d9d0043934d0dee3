"""One module a format that can be imported: `recognises(record)` and `read(source)`."""
