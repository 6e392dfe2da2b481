"""Keeping a model's message list within a budget, with all that leaves it still in reach."""
