"""Deciding what a model sees."""
