"""How the shipped Walker2d skills are trained. `benchmarks.walker` runs it in full."""
