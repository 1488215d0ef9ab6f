"""Procedures: their files, the local runtime, and skills as Gymnasium environments."""
