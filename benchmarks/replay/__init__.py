"""Replays recorded runs under each policy, and measures what the model would have seen and paid for."""
