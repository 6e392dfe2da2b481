"""Writing to a namespace's log, and reading it as of any step."""
