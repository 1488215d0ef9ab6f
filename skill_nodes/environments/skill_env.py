"""One skill, in place in its procedure, as a `gymnasium.Env`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import gymnasium
import numpy as np

from skill_nodes.environments import spaces
from skill_nodes.environments.external_policy import ExternalPolicy
from skill_nodes.environments.hand_overs import HandOvers
from skill_nodes.errors import DivergenceError, InputError
from skill_nodes.options.model_inputs import ModelInputs
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.payload import as_payload
from skill_nodes.options.spec import Observation
from skill_nodes.options.step import Step
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.runtime.local import LocalRuntime


class SkillEnv(gymnasium.Env[Any, Any]):
    """An episode is one run of the skill. Reset runs the phases before it.

    If the skill comes up again, as in a loop, a reset without a seed goes on to that run.
    If the simulation diverges, `step` or `reset` raises `DivergenceError`: Gymnasium has no way to
    mark a step as void. The next reset begins a new episode.

    Args:
        procedure: A built-in name, a file, or a `Procedure`, which is copied.
        use: ONNX files to put behind skills.
        arguments: Given to every skill.
        bank: Reset from this many stored hand-over states, in place of replaying.
        refresh: Every so many resets, replay to replace the bank's oldest state.
        later_phases: At the end, run the rest of the procedure and add what it scores to the
            last reward. With "only", nothing else is paid.
        stop_action: Append a value to the action that, when above zero, stops the skill, with no
            step and no reward of its own. It fails if a script beside it has yet to finish.
        flatten: Join the observations into one `Box`, in place of a `Dict`. Beside an image,
            the joined vectors are the key `observation` of a `Dict`.

    Attributes:
        skill: The skill being learned. Its `spec` names the observations and actions.
        policy: What stands in for the learner.
        origin: The seed, and the number of procedure episodes begun from it before this one.
    """

    def __init__(
        self,
        procedure: str | Path | Procedure,
        skill: str,
        robot: str | None = None,
        *,
        use: Mapping[str, str | Path] | None = None,
        arguments: Mapping[str, Any] | None = None,
        bank: int = 0,
        refresh: int = 20,
        later_phases: bool | Literal["only"] = False,
        stop_action: bool = False,
        flatten: bool = True,
    ) -> None:
        if later_phases not in (False, True, "only"):
            raise InputError(f'later_phases must be True, False or "only", not {later_phases!r}')
        procedure = load_procedure(procedure)
        self.skill = procedure.skill(skill)
        self.world = procedure.make_world(robot)
        procedure.with_models(use or {}).prepare(self.world.spec)
        self.observation_space = spaces.observation_space(self.skill.spec, flatten)
        self.action_space = spaces.action_space(self.skill.spec, stop_action)

        self.policy = ExternalPolicy(self.skill.option, stop_action)
        self.policy.overrules_script = stop_action
        self.skill.use(self.policy)
        self.skill.observers.append(self._note_step)
        self._runtime = LocalRuntime(procedure, self.world, as_payload(arguments or {}))
        self._hand_overs = HandOvers(self._runtime, self.skill, bank, refresh)
        self._recurs = procedure.root.may_repeat(self.skill)
        self._later_phases = later_phases
        self._stop_action = stop_action
        self._inputs = ModelInputs(self.skill.spec, joined=flatten)
        self._single = flatten and len(self._inputs.types) == 1
        self.origin: tuple[int, int] | None = None
        self._state: Literal["broken", "running", "ended"] = "broken"
        self._last_step: Step | None = None

    @property
    def model(self) -> Any:
        return self.world.model  # type: ignore[attr-defined]

    @property
    def data(self) -> Any:
        if keep_solved := getattr(self.world, "keep_solved", None):
            keep_solved()
        return self.world.data  # type: ignore[attr-defined]

    @property
    def frame_skip(self) -> Any:
        return self.world.frame_skip  # type: ignore[attr-defined]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None or self.origin is None:
            return self.resume((int(self.np_random.integers(2**62)) if seed is None else seed, 0))
        ended, self._state = self._state == "ended", "broken"
        if ended and self._recurs and self._hand_overs.run_until_skill():
            return self._begun()
        return self.resume((self.origin[0], self.origin[1] + 1))

    def resume(self, origin: tuple[int, int]) -> tuple[Any, dict[str, Any]]:
        """Reset to the start of the procedure episode that `origin` stands for."""
        self._state, self.origin = "broken", origin
        self._hand_overs.begin(*origin)
        return self._begun()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._state != "running":
            raise gymnasium.error.ResetNeeded(f"skill {self.skill} is not running; call reset()")
        try:
            return self._step(action)
        except DivergenceError:
            self._state = "broken"
            raise

    def close(self) -> None:
        self._runtime.abandon()
        self.world.close()

    def _step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        runtime, skill, runs = self._runtime, self.skill, self._runtime.episode.runs
        earlier_runs = len(runs)
        view, reward = skill.view, 0.0
        if self._stop_action and self._asks_to_stop(action):
            self.policy.stopping = True
            runtime.episode.idle_hand_overs = 0  # A loop is not stuck while a learner decides.
            runtime.settle()
        if len(runs) == earlier_runs:
            self.policy.action = action[:-1] if self._stop_action else action
            self._last_step = None
            runtime.step(runtime.procedure.root.act())
            step = self._last_step or skill.latest_step
            assert step is not None
            view, reward = step.next_observation, step.reward
        if self._later_phases == "only":
            reward = 0.0
        for index in range(earlier_runs, len(runs)):
            if runs[index].name == skill.name:
                return self._ending(view, reward, runs[index].outcome, index)
        return self._observation(view), reward, False, False, {}

    def _begun(self) -> tuple[Any, dict[str, Any]]:
        self._state = "running"
        return self._observation(self.skill.view), {}

    def _asks_to_stop(self, action: Any) -> bool:
        if np.shape(action) != self.action_space.shape or not np.isfinite(action[-1]):
            names = ", ".join((*self.skill.spec.action.names, "stop"))
            raise InputError(f"skill {self.skill}: its action must be {names}, not {action}")
        return bool(action[-1] > 0)

    def _ending(
        self, view: Observation, reward: float, outcome: Outcome, run: int
    ) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._state = "ended"
        if self._later_phases:
            success, score = self._play_on(run)
            reward += score
        else:
            success = self._runtime.judge(outcome)
        info = {"is_success": success, "outcome": outcome}
        return self._observation(view), reward, not outcome.truncated, outcome.truncated, info

    def _play_on(self, run: int) -> tuple[bool | None, float]:
        """The success and the score of what follows the episode's run number `run`."""
        before = self.world.verdict()
        if self._hand_overs.run_until_skill():
            # The procedure has come round to this skill again, so judge the way there.
            outcomes = [later.outcome for later in self._runtime.episode.runs[run:]]
            success = all(outcome.succeeded for outcome in outcomes)
            unchecked = [outcome.unchecked for outcome in outcomes]
            unknown = success and (any if before.success is None else all)(unchecked)
            return None if unknown else success, float(success)
        result = self._runtime.finish()
        if not result.judged and self.world.verdict().score is None:
            return None, 1.0  # That the later phases got through is all there is to learn from.
        return result.success if result.judged else None, result.score - (before.score or 0.0)

    def _observation(self, view: Observation) -> Any:
        inputs = self._inputs.of(view)
        return inputs.popitem()[1] if self._single else inputs

    def _note_step(self, step: Step) -> None:
        # A loop may start the skill again within the same tick, so keep the step that ended it.
        if step.outcome is not None:
            self._last_step = step
