"""The recording proxy: another app's requests become a session."""
