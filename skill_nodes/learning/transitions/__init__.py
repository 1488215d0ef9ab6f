"""Transition policies (Lee et al., 2019): skills that lead to where the next one can start."""
