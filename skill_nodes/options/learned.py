"""Options that were learned, as opposed to scripted."""

from skill_nodes.options.context import Model
from skill_nodes.options.option import Option


class Learned(Option):
    """A policy that a model holds.

    Attributes:
        identity: Which model it is, for the record of each run.
    """

    identity = Model()
