"""Procedures: their file format, and loading them."""
