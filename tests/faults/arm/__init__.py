"""Faults on a stack that drives the stand-in arm, and an audit of what its physics did."""
