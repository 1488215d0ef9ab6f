"""A learned policy in the place of a script, which still says how the run went."""

from numpy.typing import ArrayLike

from skill_nodes.errors import within
from skill_nodes.options.chunks import Chunked, Chunking
from skill_nodes.options.context import Context
from skill_nodes.options.learned import Learned
from skill_nodes.options.option import Chunk, Option
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.spec import Observation, SkillSpec


def reports(script: Option | None) -> bool:
    """Whether `script` ends its runs with an outcome of its own."""
    return script is not None and all(_has_own(script, name) for name in ("outcome", "termination"))


def in_place_of(script: Option, policy: Learned, played: Option) -> Option:
    """`played`, which plays `policy`, with all of `script` that a procedure may rely on."""
    follows = policy.borrows_termination or reports(script)
    if follows or _has_own(script, "can_start"):
        return Replacement(script, policy, played, follows)
    return played


def _has_own(script: Option, method: str) -> bool:
    return getattr(type(script), method) is not getattr(Option, method)


class Replacement(Option):
    """`played` acts for `policy`, and `script` keeps its start condition.

    Args:
        follows: The script also sees every tick, and its actions are dropped. Its termination and
            its outcome count in place of the policy's, since later phases branch on that outcome
            and read its data, and it is valid only once the script has finished.
    """

    def __init__(self, script: Option, policy: Learned, played: Option, follows: bool) -> None:
        self._name = type(script).__name__
        self._script = script
        if script.horizon is not None:
            self._script = Chunked(script, Chunking(replan_after=1))
        self._policy, self._played, self._follows = policy, played, follows

    def prepare(self, spec: SkillSpec) -> None:
        self._played.prepare(spec)
        try:
            self._script.prepare(spec)
        except Exception as error:
            raise within(f"its script {self._name}, which a model needs too", error) from error

    def can_start(self, observation: Observation) -> bool:
        return self._script.can_start(observation) and self._played.can_start(observation)

    def start(self, observation: Observation, context: Context) -> None:
        self._played.start(observation, context)
        if self._follows:
            self._script.start(observation, context)
        self._asked = self._overruled = False

    def termination(self, observation: Observation) -> float:
        own = self._played.termination(observation)
        if not self._follows:
            return own
        if not self._asked:
            self._asked = True
            return self._script.termination(observation)
        # A learner's stop makes the skill ask twice in a tick, which no script expects.
        self._overruled = self._policy.overrules_script and own == 1
        return float(self._overruled)

    def act(self, observation: Observation) -> ArrayLike | Chunk:
        if self._follows:
            self._script.act(observation)
            self._asked = False
        return self._played.act(observation)

    def outcome(self, observation: Observation) -> Outcome:
        if self._overruled:
            return Outcome.failure(f"it stopped before its script {self._name} had finished")
        return (self._script if self._follows else self._played).outcome(observation)

    def progress(self, observation: Observation) -> float | None:
        return self._played.progress(observation)

    def stop(self) -> None:
        try:
            self._played.stop()
        finally:
            if self._follows:
                self._script.stop()
