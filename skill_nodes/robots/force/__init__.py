"""Compliance and the force limit, which run beneath the skills in simulation and on an arm."""
