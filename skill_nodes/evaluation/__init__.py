"""What episodes add up to: tallies, confidence intervals and comparisons."""
