"""What a skill server does for each of its skills."""
