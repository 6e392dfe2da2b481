"""Text for a model: nodes as lines, and the token budget that lines and pages are fitted to."""
