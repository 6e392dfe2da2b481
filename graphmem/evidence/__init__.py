"""Following conclusions back to raw output, and forward to what rests on it."""
