"""Q-learning from optimistic values, which walks towards whatever it has tried least."""

from random import Random

import msgspec

_UNSEEN = (1.0,)


class OptimisticQTable(msgspec.Struct):
    """
    Attributes:
        rate: At 1, a single slip can close a way for a long time.
        values: For each state met so far, a value per action. They all start at 1.
    """

    actions: int
    discount: float
    rate: float
    values: dict[int, list[float]] = {}

    def act(self, state: int, random: Random) -> int:
        row = self.values.get(state) or self.values.setdefault(state, [1.0] * self.actions)
        best = max(row)
        if row.count(best) == 1:
            return row.index(best)
        return random.choice([action for action, value in enumerate(row) if value == best])

    def learn(self, state: int, action: int, after: int, final: float | None) -> None:
        """`final` is the reward if the run ended there. No other step pays anything."""
        row = self.values.get(state) or self.values.setdefault(state, [1.0] * self.actions)
        if final is None:
            final = self.discount * max(self.values.get(after, _UNSEEN))
        row[action] += self.rate * (final - row[action])
