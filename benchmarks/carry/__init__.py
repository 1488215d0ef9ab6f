"""Cloning a long carry from scripted demonstrations that have people's habits."""
