"""/compare: two set-ups side by side."""
