"""The recipe of the shipped Walker2d primitives."""
