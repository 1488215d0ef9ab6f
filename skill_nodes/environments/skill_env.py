"""One skill, in place in its procedure, as a `gymnasium.Env`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import gymnasium
import numpy as np

from skill_nodes.environments import spaces
from skill_nodes.environments.external_policy import ExternalPolicy
from skill_nodes.environments.hand_overs import HandOvers
from skill_nodes.environments.teacher_feed import TeacherFeed
from skill_nodes.errors import DivergenceError, InputError, choose
from skill_nodes.options.model_inputs import ModelInputs
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.payload import as_payload
from skill_nodes.options.spec import Observation
from skill_nodes.options.step import Step
from skill_nodes.options.traced import is_built_in
from skill_nodes.options.world import World
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.runtime.local import LocalRuntime

if TYPE_CHECKING:
    from skill_nodes.worlds.camera import Camera

Origin: TypeAlias = tuple[int, int]
"""A seed, and the number of procedure episodes begun from it before this one."""
_Conclusion: TypeAlias = tuple[Observation, float, bool, bool, dict[str, Any]]
"""What `step` returns, with the skill's view in place of the observation."""


class SkillEnv(gymnasium.Env[Any, Any]):
    """An episode is one run of the skill. Reset runs the phases before it.

    If the skill comes up again, as in a loop, a reset without a seed goes on to that run.
    If the simulation diverges, `step` or `reset` raises `DivergenceError`: Gymnasium has no way to
    mark a step as void. The next reset begins a new episode.

    A step is `decide`, then a tick of the runtime, then `conclude`. A fleet calls those itself, so
    that it can tick many together.

    Args:
        procedure: Not yet prepared. It becomes this environment's own, as `world` does.
        arguments: Given to every skill.
        bank: Reset from this many stored hand-over states, in place of replaying.
        refresh: Every so many resets, replay to replace the bank's oldest state.
        later_phases: At the end, run the rest of the procedure and add what it scores to the
            last reward. With "only", nothing else is paid.
        stop_action: Append a value to the action that, when above zero, stops the skill, with no
            step and no reward of its own. It fails if a script beside it has yet to finish.
        overrule_script: False lets that script go on after such a stop, as it would beside a model.
        flatten: Join the observations into one `Box`, in place of a `Dict`. Beside an image,
            the joined vectors are the key `observation` of a `Dict`.
        teacher: With "view", observations are a `Dict` that also has what the skill's teacher
            sees. With "labels" it has what the teacher would do, too. `teacher_feed` has the keys.
        render_mode: With "rgb_array", `render` returns a picture of the world.

    Attributes:
        skill: The skill being learned. Its `spec` names the observations and actions.
        policy: What stands in for the learner.
        inputs: Turns the skill's view into observations.
        takes_batches: Whether the skill's uneventful steps can be taken without its runtime.
    """

    def __init__(
        self,
        procedure: Procedure,
        skill: str,
        world: World,
        *,
        arguments: Mapping[str, Any] | None = None,
        bank: int = 0,
        refresh: int = 20,
        later_phases: bool | Literal["only"] = False,
        stop_action: bool = False,
        overrule_script: bool = True,
        flatten: bool = True,
        teacher: Literal["view", "labels"] | None = None,
        render_mode: str | None = None,
    ) -> None:
        if later_phases not in (False, True, "only"):
            raise InputError(f'later_phases must be True, False or "only", not {later_phases!r}')
        self.skill, self.world = procedure.skill(skill), world
        self.feed = None
        if teacher is not None:
            labels = choose("teacher", teacher, ("view", "labels")) == "labels"
            self.feed = TeacherFeed(self.skill, labels)
        procedure.prepare(world.spec)
        fed = self.feed.prepare() if self.feed else None
        self.observation_space = spaces.observation_space(self.skill.spec, flatten, fed)
        self.action_space = spaces.action_space(self.skill.spec, stop_action)
        self.render_mode = render_mode and choose("render mode", render_mode, ["rgb_array"])
        # Gymnasium's checker draws in every mode that is listed, which not every machine can do.
        modes = [render_mode] if render_mode else []
        self.metadata = {"render_modes": modes, "render_fps": world.spec.rate}
        self.later_phases, self.stop_action = later_phases, stop_action
        self.inputs = ModelInputs(self.skill.spec, flatten, fed)

        self.policy = ExternalPolicy(self.skill, stop_action)
        self.policy.overrules_script = stop_action and overrule_script
        self.takes_batches = (
            self.skill.subtask.takes_batches
            and self.policy.takes_batches
            and not (self.skill.observers or self.feed)
            and not world.spec.cameras  # To stack their frames would draw them all, read or not.
            and all(map(is_built_in, procedure.root.walk()))
        )
        self.skill.use(self.policy)
        self.skill.observers.append(self._note_step)
        self.runtime = LocalRuntime(procedure, world, as_payload(arguments or {}))
        self.origin: Origin | None = None

        self._hand_overs = HandOvers(self.runtime, self.skill, bank, refresh)
        self._others = [other for other in procedure.skills.values() if other is not self.skill]
        self._recurs = procedure.root.may_repeat(self.skill)
        self._single = flatten and len(self.inputs.types) == 1
        self._state: Literal["broken", "running", "ended"] = "broken"
        self._last_step: Step | None = None
        self._camera: Camera | None = None

    @property
    def runs_alone(self) -> bool:
        """Whether the skill is running, and no other beside it."""
        return self._state == "running" and not any(other.running for other in self._others)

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
        return self._observation(self.begin(seed)), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        try:
            if self.decide(action):
                self.runtime.step(self.runtime.act())
            view, reward, terminated, truncated, info = self.conclude()
        except DivergenceError:
            self._state = "broken"
            raise
        return self._observation(view), reward, terminated, truncated, info

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        from skill_nodes.worlds.camera import Camera

        self._camera = self._camera or Camera(self.world)
        return np.array(self._camera.picture())

    def close(self) -> None:
        self.retire()
        self.world.close()

    def retire(self) -> None:
        """Close all but the world."""
        self.runtime.abandon()
        if self.feed:
            self.feed.close()
        camera, self._camera = self._camera, None
        if camera:
            camera.close()

    def begin(self, seed: int | None) -> Observation:
        """Start the skill's next run, and return its view."""
        if seed is not None or self.origin is None:
            return self.resume((int(self.np_random.integers(2**62)) if seed is None else seed, 0))
        ended, self._state = self._state == "ended", "broken"
        if ended and self._recurs and self._hand_overs.run_until_skill():
            return self._begun()
        return self.resume((self.origin[0], self.origin[1] + 1))

    def resume(self, origin: Origin) -> Observation:
        """Start the procedure episode that `origin` stands for."""
        self._state, self.origin = "broken", origin
        self._hand_overs.begin(*origin)
        return self._begun()

    def decide(self, action: Any) -> bool:
        """Give the skill `action`. Returns whether a tick must follow, which a stop spares."""
        if self._state != "running":
            raise gymnasium.error.ResetNeeded(f"skill {self.skill} is not running; call reset()")
        episode = self.runtime.episode
        self._earlier_runs, self._view, self._last_step = len(episode.runs), self.skill.view, None
        if self.stop_action and self._asks_to_stop(action):
            self.policy.stopping = True
            episode.idle_hand_overs = 0  # A loop is not stuck while a learner decides.
            self.runtime.settle()
        self.policy.action = action[:-1] if self.stop_action else action
        self._ticks = len(episode.runs) == self._earlier_runs
        return self._ticks

    def conclude(self) -> _Conclusion:
        """What has come of the last `decide`."""
        view, reward, runs = self._view, 0.0, self.runtime.episode.runs
        if self._ticks:
            step = self._last_step or self.skill.latest_step
            assert step is not None
            view, reward = (
                step.next_observation,
                0.0 if self.later_phases == "only" else step.reward,
            )
            if self.feed:
                self._fed = self.feed.follow(step.next_parent_observation)
        if self.feed:
            view = {**view, **self._fed}
        for index in range(self._earlier_runs, len(runs)):
            if runs[index].name == self.skill.name:
                return self._ending(view, reward, runs[index].outcome, index)
        return view, reward, False, False, {}

    def _begun(self) -> Observation:
        if self.feed:
            self._fed = self.feed.begin(self.runtime.observation)
        self._state = "running"
        return {**self.skill.view, **self._fed} if self.feed else self.skill.view

    def _asks_to_stop(self, action: Any) -> bool:
        if np.shape(action) != self.action_space.shape or not np.isfinite(action[-1]):
            names = ", ".join((*self.skill.spec.action.names, "stop"))
            raise InputError(f"skill {self.skill}: its action must be {names}, not {action}")
        return bool(action[-1] > 0)

    def _ending(self, view: Observation, reward: float, outcome: Outcome, run: int) -> _Conclusion:
        self._state = "broken"  # Until the later phases are through.
        info: dict[str, Any] = {"outcome": outcome}
        if self.later_phases:
            info["is_success"], earned = self._play_on(run)
            reward += earned
            if (score := self.world.verdict().score) is not None:
                info["score"] = score
        else:
            info["is_success"] = self.runtime.judge(outcome)
        self._state = "ended"
        return view, reward, not outcome.truncated, outcome.truncated, info

    def _play_on(self, run: int) -> tuple[bool | None, float]:
        """The success and the score of what follows the episode's run number `run`."""
        before = self.runtime.verdict()
        if self._hand_overs.run_until_skill():
            # The procedure has come round to this skill again, so judge the way there.
            outcomes = [later.outcome for later in self.runtime.episode.runs[run:]]
            success = all(outcome.succeeded for outcome in outcomes)
            unchecked = [outcome.unchecked for outcome in outcomes]
            unknown = success and (any if before.success is None else all)(unchecked)
            return None if unknown else success, float(success)
        result = self.runtime.finish()
        if not result.judged and self.world.verdict().score is None:
            return None, 1.0  # That the later phases got through is all there is to learn from.
        return result.success if result.judged else None, result.score - (before.score or 0.0)

    def _observation(self, view: Observation) -> Any:
        inputs = self.inputs.of(view)
        return inputs.popitem()[1] if self._single else inputs

    def _note_step(self, step: Step) -> None:
        # A loop may start the skill again within the same tick, so keep the step that ended it.
        if step.outcome is not None:
            self._last_step = step
