"""Scripted agents that write histories in each provider's format, with all that is hard to fold."""
