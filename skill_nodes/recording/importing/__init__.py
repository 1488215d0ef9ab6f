"""Turns recordings of other programs into runs of a skill, in three steps.

1. A source, such as `bags`, gives `Signals`: the values as recorded, on one clock.
2. `Timeline` checks them with `sense`, and resamples them to ticks.
3. `importer` plays the ticks through the skill, and writes a bag.
"""
