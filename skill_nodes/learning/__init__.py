"""Learners, a folder each, and what they share. Only this package imports torch."""
