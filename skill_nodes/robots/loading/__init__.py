"""Loads arms and grippers as people publish them. No file of the user's is ever changed."""
