"""Ranking states and events by how well they answer a query."""
