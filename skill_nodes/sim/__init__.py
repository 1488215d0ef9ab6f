"""Simulated worlds: MuJoCo arms with their tasks, and Gymnasium environments."""
