"""Measurements of graphmem. Run each as `python -m benchmarks.NAME`."""
