"""Speed, memory and disk as a memory grows, each beside a baseline from the same run."""
