"""Simulated worlds: an arm in MuJoCo, batches, the stand-in and Gymnasium. They know no task."""
