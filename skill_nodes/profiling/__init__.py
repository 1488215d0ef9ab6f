"""Writes an arm's profile from its model, by geometry and structure alone."""
