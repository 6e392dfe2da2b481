"""How often search puts the evidence for a question among its first ten hits, beside plain retrieval."""
