"""The message input."""
