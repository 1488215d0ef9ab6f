"""The learner for worlds with continuous states and actions."""
