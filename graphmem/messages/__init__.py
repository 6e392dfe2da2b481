"""One typed message, and a module for each dialect that reads it, cuts it and writes in it."""
