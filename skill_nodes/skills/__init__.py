"""Scripted options and their parts: the general ones, and a file per task. None sees a world."""
