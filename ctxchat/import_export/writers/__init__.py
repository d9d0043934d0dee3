"""One module a format that can be exported: `write(reader)`."""
