"""The recipe of the four shipped Jaco primitives: scripted teachers, cloned with DAgger."""
