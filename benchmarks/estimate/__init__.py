"""Fit the default estimate of tokens, and measure it against real tokenizers."""
