"""A learned policy in the place of a script, which still says how the run went."""

from numpy.typing import ArrayLike

from skill_nodes.errors import within
from skill_nodes.options.chunks import Chunked, Chunking
from skill_nodes.options.context import Context
from skill_nodes.options.inspection import overrides, reports, reports_from_memory
from skill_nodes.options.option import Chunk, Option
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.spec import Observation, SkillSpec


def in_place_of(script: Option, policy: Option, follows: bool) -> Option:
    """`policy`, with all of `script` that the rest of a procedure may rely on."""
    relied_on = follows or reports(script) or overrides(script, "can_start")
    return Replacement(policy, script, follows) if relied_on else policy


class Replacement(Option):
    """`policy` acts and stops. `script` keeps its start condition and its outcome.

    Later phases branch on that outcome and read its data, neither of which a model can give.
    Where it rests on what the script notes during the run, it is valid only once the script has
    finished. Such a script *follows* the run: it sees every tick, its actions are dropped, and its
    termination counts in place of the policy's.

    Args:
        follows: Whether the script follows in any case.
    """

    def __init__(self, policy: Option, script: Option, follows: bool) -> None:
        self._policy, self._script = policy, script
        self._played = script
        if script.horizon is not None:
            self._played = Chunked(script, Chunking(replan_after=1))
        self._always_follows = follows
        self._starts = follows or reports(script)

    def prepare(self, spec: SkillSpec) -> None:
        self._policy.prepare(spec)
        try:
            self._played.prepare(spec)
        except Exception as error:
            what = f"its script {type(self._script).__name__}, whose result no model can give"
            raise within(what, error) from error

    def can_start(self, observation: Observation) -> bool:
        return self._played.can_start(observation) and self._policy.can_start(observation)

    def start(self, observation: Observation, context: Context) -> None:
        self._policy.start(observation, context)
        if self._starts:
            self._played.start(observation, context)
        self._follows = self._always_follows or reports_from_memory(self._script)
        self._asked = False

    def termination(self, observation: Observation) -> float:
        own = self._policy.termination(observation)
        if not self._follows:
            return own
        # A learner's stop makes the skill ask twice in a tick, which no script expects.
        asked, self._asked = self._asked, True
        return 0.0 if asked else self._played.termination(observation)

    def act(self, observation: Observation) -> ArrayLike | Chunk:
        if self._follows:
            self._played.act(observation)
            self._asked = False
        return self._policy.act(observation)

    def outcome(self, observation: Observation) -> Outcome:
        return (self._played if self._starts else self._policy).outcome(observation)

    def progress(self, observation: Observation) -> float | None:
        return self._policy.progress(observation)

    def stop(self) -> None:
        try:
            self._policy.stop()
        finally:
            if self._starts:
                self._played.stop()
