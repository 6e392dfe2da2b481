"""States from the log, by rule or by a model."""
