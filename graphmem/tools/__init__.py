"""The memory tools, for any model and any host."""
