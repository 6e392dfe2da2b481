"""Where the work stands: made by rule when it is read, from the log's own words."""
