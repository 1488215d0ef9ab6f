"""A learned start condition."""

from skill_nodes.errors import InputError
from skill_nodes.options import Condition, Context, Observation
from skill_nodes.options.meaning import Meaning, Trace
from skill_nodes.options.spec import Sizes, WorldSpec, listed, size_of
from skill_nodes.options.traced import Traces
from skill_nodes.policies.onnx_file import OnnxOption


class Predicted(Condition):
    """The predictor in a transition's `model` rates the state `above` this, from 0 to 1."""

    def __init__(self, model: OnnxOption, above: float = 0.5) -> None:
        if not model.predicts:
            raise InputError(
                f"{model.path} holds no predictor; name a file from `skill-nodes transitions`"
            )
        if not 0 <= above < 1:
            raise InputError(f"`above` must be at least 0 and less than 1, not {above}")
        self._model, self._above = model, above

    def prepare(self, sizes: Sizes, world: WorldSpec) -> None:
        spec = self._model.info.spec
        if spec.robot != world.robot:
            raise InputError(f"{self._model.path} was made for {spec.robot}, not {world.robot}")
        for name, size in spec.observations.items():
            size_of(name, sizes, size)

    def _require_meaning(self, given: Traces) -> None:
        if (was := self._model.info.spec.meaning) is None:
            return
        now = Meaning.of(given, Trace(was.action, was.terms), was.groups)
        if changes := now.view_changes(was):
            raise InputError(
                f"{self._model.path} was made for another meaning of what it sees: "
                f"{listed(changes)}; undo that change, or train the transition again"
            )

    def __call__(self, observation: Observation, context: Context) -> bool:
        return self._model.proximity(observation) > self._above

    def __str__(self) -> str:
        return f"{self._model.path.name} predicts more than {self._above:g}"
