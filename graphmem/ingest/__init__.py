"""The one way into the log for histories: keys, pairing and duplicates."""
