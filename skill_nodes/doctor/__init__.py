"""The checks of `skill-nodes doctor`. What may be broken is tried in another process."""
