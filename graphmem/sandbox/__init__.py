"""Running a model's Python over the log."""
