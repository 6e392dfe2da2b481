"""The default store: SQLite in a folder, which any number of processes can share."""
