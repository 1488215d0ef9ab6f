"""Checks signals for sense. Each check gives the true values, leaves a gap, or refuses."""
