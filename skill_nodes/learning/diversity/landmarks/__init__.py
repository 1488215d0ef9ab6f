"""Landmarks: the facts that every plan of a symbolic model makes true, and their order."""
