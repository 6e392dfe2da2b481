"""The evidence explorer: a read-only page on a memory, served on loopback or written as one file."""
