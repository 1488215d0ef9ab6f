"""Whole episodes from several environments, with one policy call per step for all of them."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from skill_nodes.environments.divergences import Divergences
from skill_nodes.environments.skill_env import SkillEnv
from skill_nodes.errors import DivergenceError, FaultError
from skill_nodes.learning.reinforcement.problem import Floats, Problem
from skill_nodes.learning.reinforcement.replay_buffer import Trajectory

Behaviour = Callable[[Floats], Floats]
"""From a batch of raw observations to the learners' actions."""


class Rollouts:
    """No episode is left half done, so a checkpoint needs nothing from the environments."""

    def __init__(self, problem: Problem, count: int) -> None:
        self._problem = problem
        self._envs = [problem.make_env() for _ in range(count)]
        self._divergences = Divergences()

    def run(self, behaviour: Behaviour, seeds: Iterable[int]) -> Iterator[Trajectory]:
        """One episode per seed, in the order in which they end, but for those that diverge."""
        waiting, idle = iter(seeds), list(self._envs)
        running: list[_Rollout] = []
        while True:
            while idle and (seed := next(waiting, None)) is not None:
                self._divergences.episodes += 1
                try:
                    running.append(_Rollout(idle[-1], seed))
                    idle.pop()
                except DivergenceError as error:
                    self._divergences.forgive(error)
            if not running:
                return
            actions = behaviour(np.stack([episode.observations[-1] for episode in running]))
            if not np.isfinite(actions).all():
                raise FaultError("the policy diverged to NaN; lower learning_rate")
            for episode, action in zip(list(running), actions, strict=True):
                try:
                    if not (trajectory := episode.step(action, self._problem)):
                        continue
                except DivergenceError as error:
                    self._divergences.forgive(error)
                else:
                    yield trajectory
                running.remove(episode)
                idle.append(episode.env)

    def close(self) -> None:
        for env in self._envs:
            env.close()


class _Rollout:
    def __init__(self, env: SkillEnv, seed: int) -> None:
        self.env, self._seed = env, seed
        self.observations: list[Floats] = []
        self._actions: list[Floats] = []
        self._rewards: list[float] = []
        self._note(env.reset(seed=seed)[0], 0.0)

    def step(self, action: Floats, problem: Problem) -> Trajectory | None:
        """Hold `action` for the problem's horizon. Returns the episode once it has ended."""
        command, earned = problem.to_environment(action), 0.0
        for _ in range(problem.horizon):
            observation, reward, terminated, truncated, info = self.env.step(command)
            earned += float(reward)
            if terminated or truncated:
                break
        if problem.pays_procedure and (terminated or truncated):
            # The whole score, as in a bag, and not only what the later phases added to it.
            score = self.env.world.verdict().score
            earned = earned if score is None else score
        self._note(observation, earned)
        self._actions.append(action)
        self._rewards.append(earned)
        if not (terminated or truncated):
            return None
        # A score is paid once. Nothing may be expected after it, even if time had run out.
        terminated |= problem.pays_procedure and earned != 0
        observations, actions, rewards = map(
            np.array, (self.observations, self._actions, self._rewards)
        )
        return Trajectory(observations, actions, rewards, terminated, info["is_success"])

    def _note(self, observation: Floats, reward: float) -> None:
        if not np.isfinite(observation.sum() + reward):
            raise FaultError(
                f"the episode with seed {self._seed} gave NaN or infinity after "
                f"{len(self.observations)} steps; fix its observation or reward"
            )
        self.observations.append(observation)
