"""Behaviour cloning: imitate the recorded actions, and the moment of stopping."""
