"""What the methods share: the training loop, checkpoints, curves, networks and export."""
