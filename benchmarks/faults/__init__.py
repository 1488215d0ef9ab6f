"""Seeded faults on real processes, judged by a world that keeps its own log."""
