"""The procedure `pick_place`, with an `align` that aims badly, as a hurried operator would."""

from skill_nodes import Context, Observation, load_procedure
from skill_nodes.skills.pick_place import Align

# Along and across the fingers and in height, in m, then the yaw in rad.
BIAS = 0.0, 0.01, -0.018, 0.2
SPREAD = 0.015, 0.009, 0.012, 0.25


class SloppyAlign(Align):
    """Goes to a wrong pose, drawn anew for each run, and then reports success."""

    def start(self, observation: Observation, context: Context) -> None:
        self._miss = context.rng.normal(BIAS, SPREAD).tolist()
        super().start(observation, context)

    def _offsets(self, observation: Observation) -> tuple[float, float, float, float]:
        true = super()._offsets(observation)
        x, y, z, yaw = (offset + miss for offset, miss in zip(true, self._miss, strict=True))
        return x, y, z, yaw


procedure = load_procedure("pick_place")
procedure.skill("align").option = SloppyAlign(tolerance=0.008)
