"""How much an import takes. docs/import-export.md states these."""

FILE_BYTES = 4_000_000_000  # also for all that is unpacked from a .zip
YAML_CHARACTERS = TEXT_CHARACTERS = 100_000_000
VALUE_CHARACTERS = 100_000_000  # one message, or one ChatGPT conversation
DEPTH = 200
ZIP_RATIO = 500  # unpacked bytes for each packed one, once there are more than ZIP_FREE
ZIP_FREE = 20_000_000
MESSAGES = 2_000_000  # in one conversation
MEASURED_BYTES = 5_000_000  # of what a cut takes out, and of what it leaves; more is measured on a sample
RULES = 1_000  # detected in one conversation
REQUEST_BYTES = 200_000_000  # one request of our own JSON, put together from its pieces
ALL_REQUEST_BYTES = 20_000_000_000
REQUEST_PIECES = 1_000_000
ALL_REQUEST_PIECES = 50_000_000
