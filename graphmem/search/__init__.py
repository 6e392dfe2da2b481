"""Finding things: by pattern and by rank."""
