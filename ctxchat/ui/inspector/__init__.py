"""The inspector: what the model was sent, the rules, and the cache."""
