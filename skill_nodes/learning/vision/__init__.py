"""Image encoders, for every method that learns from cameras."""
