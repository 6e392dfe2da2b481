"""Looking after a memory: verifying, rebuilding, moving and forgetting."""
