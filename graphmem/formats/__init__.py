"""Histories on their way in, and the log on its way out."""
