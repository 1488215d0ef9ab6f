"""Learners for worlds with a few actions and states that can be counted."""
