"""Finding a pattern in every byte of the log."""
