"""Types, and the few functions that check and encode their values."""
