"""Measurements behind docs/reference/figures.md. Run one with `python -m benchmarks.NAME`."""
