"""What a model is given to work its memory with."""
