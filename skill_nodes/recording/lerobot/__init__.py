"""LeRobotDataset v3, read and written without `lerobot`, which needs another Python and torch."""
