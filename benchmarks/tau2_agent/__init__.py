"""graphmem's agent in tau2-bench. Only `harness` and `__main__` need tau2 installed."""
