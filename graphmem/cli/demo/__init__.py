"""`graphmem demo`: a story, and its narration."""
