"""DAgger: the student drives from the task's own start states, and the teacher labels each step."""

import numpy as np
import torch
from torch.optim.lr_scheduler import LinearLR

from benchmarks.jaco_primitives.episodes import play
from benchmarks.jaco_primitives.student import USUAL_ACTIONS, Student, joined
from skill_nodes.learning.common.muon import Muon
from skill_nodes.learning.common.settings import use_device
from skill_nodes.sim.jaco.scene import GEARS

EPISODES, UPDATES, BATCH = 256, 400, 512
"""Episodes and updates are per round."""
NOISE = 0.3
"""The most that an episode's actions are shaken, as a share of `USUAL_ACTIONS`."""
LATE_SHARE = 0.25
"""Little happens once a task has settled, so only this share of those steps is kept."""


class Cloning:
    """Clones a teacher in its own task.

    Args:
        from_rest: Leave out the random actions that begin an episode, and shake the student less.
            It then knows only a narrow band of states, as a skill taught from one home pose does.

    Attributes:
        steps: Taken in the task so far.
    """

    def __init__(self, teacher_type, seed, from_rest=False):
        torch.manual_seed(seed)
        use_device("cpu")
        torch.set_flush_denormal(True)
        self._rng = np.random.default_rng(seed)
        self._task = teacher_type.task_type(EPISODES)
        self._noise = NOISE / 3 if from_rest else NOISE
        if from_rest:
            self._task.random_steps = 0
        self._teacher = teacher_type(self._task)
        self.observations, self._labels, self.steps = torch.empty(0), torch.empty(0), 0
        self.student = None
        self._practise(teacher_share=1)
        self.student = Student(self.observations)
        # Errors count by the accelerations that they cause, in which the joints are coupled.
        response = np.linalg.inv(self._teacher.arm.inertia().mean(0)) * GEARS[:6]
        response /= np.array([30, 30, 60, 150, 150, 150])[:, None]
        self._weights = torch.block_diag(torch.tensor(response.T).float(), 5 * torch.eye(3))

    def run(self, rounds):
        optimizers = self._optimizers()
        schedules = [LinearLR(each, 1.0, 0.0, rounds * UPDATES) for each in optimizers]
        for done in range(rounds):
            for _ in range(UPDATES):
                loss = self._loss()
                self.student.zero_grad()
                loss.backward()
                for each in (*optimizers, *schedules):
                    each.step()
            if done + 1 < rounds:
                score = self._practise(teacher_share=max(0, 0.6 - 0.2 * done))
                print(f"round {done}: loss {loss:.4f}, noisy score {score:.3f}", flush=True)

    def _optimizers(self):
        """A torque policy needs a closer fit than Adam alone gives a small network in minutes."""
        hidden = list(self.student.hidden.parameters())
        matrices = [parameter for parameter in hidden if parameter.ndim == 2]
        biases = [parameter for parameter in hidden if parameter.ndim == 1]
        return (
            Muon(matrices, lr=0.02),
            torch.optim.Adam([*biases, *self.student.head.parameters()], lr=4e-3),
        )

    def _loss(self):
        picked = torch.randint(len(self._labels), (BATCH,))
        labels, actions = self._labels[picked], self.student.unclipped(self.observations[picked])
        # Asking for more than full torque is no error where the teacher gives full torque.
        errors = (actions - labels) * (actions * labels.trunc() < 1)
        return torch.nn.functional.smooth_l1_loss(errors @ self._weights, 0 * errors, beta=0.05)

    def _practise(self, teacher_share):
        task, rng = self._task, self._rng
        noise = self._noise * rng.random((EPISODES, 1)) ** 2 * USUAL_ACTIONS
        taught = rng.random((EPISODES, 1)) < teacher_share
        observations, labels = [self.observations], [self._labels]

        def act(running):
            seen, actions = joined(task), self._teacher()
            late = task.steps > self._teacher.settled
            kept = running & (~late | (rng.random(EPISODES) < LATE_SHARE))
            observations.append(seen[kept])
            labels.append(torch.from_numpy(actions[kept]).float())
            self.steps += int(running.sum())
            if self.student:
                with torch.no_grad():
                    actions = np.where(taught, actions, self.student(seen)[0][:, 0])
            return actions + rng.normal(0, noise)

        scores = play(task, rng.integers(1_000_000, size=EPISODES), act)
        self.observations, self._labels = torch.cat(observations), torch.cat(labels)
        return scores.mean()
