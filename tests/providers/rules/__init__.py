"""What each provider accepts, written from its docs and SDK types. No code of graphmem's is used."""
