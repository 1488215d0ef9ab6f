import time

import numpy as np
import pytest

from skill_nodes.options import Outcome
from skill_nodes.options.poses import multiply, nearest_equivalent, relative
from skill_nodes.runtime import take_over
from skill_nodes.runtime.job import Job, JobRunner
from skill_nodes.runtime.take_over import Hand, Takeable
from skill_nodes.runtime.watched import Watched
from skill_nodes.skills.motion import pointing_down, yaw_of


class Person:
    """Runs pick_place, and asks `wish(self)` for a hand on every tick of `align`."""

    def __init__(self, wish, robot="sawyer"):
        runner = JobRunner(Job("pick_place", robot))
        self.align, self.steps, self.hand = runner.procedure.skill("align"), [], Hand()
        self.align.observers.append(self.steps.append)
        self.phase = Takeable(self.align, runner.world.spec, lambda: self.hand)

        def watch(episode, observation, ended):
            if self.phase.driver.running:
                self.observation, self.status = observation, self.phase.status()
                self.hand = wish(self)

        def offer(skill):
            return self.phase if skill is self.align else skill

        runner.wrap(lambda root: Watched(root.replace_leaves(offer), watch))
        self.result, _ = runner.run(seed=3)

    def wants(self, age=0.0, **wishes):
        fields = {"skill": "align", "take_over": self.status.take_over, **wishes}
        return Hand(**fields, heard=time.monotonic() - age)

    def story(self):
        return [(run.outcome.text, run.ticks) for run in self.result.skills if run.name == "align"]


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(take_over, "STOP_AFTER", 100.0)
    monkeypatch.setattr(take_over, "LOST_AFTER", 1000.0)


@pytest.mark.parametrize("robot", ["sawyer", "jaco"])
def test_a_dragged_tool_completes_the_task_and_is_a_run_of_its_own(robot):
    def wish(person):
        block, tool = (person.observation[name].tolist() for name in ("block_pose", "tool_pose"))
        _, turn = relative([*block[:3], *pointing_down(yaw_of(block))], tool)
        height = block[2] + (0.1 if person.status.steps < 200 else 0.005)
        pose = (*block[:2], height, *multiply(tool[3:], nearest_equivalent(turn, 2)))
        done = Outcome.success("done") if person.status.steps == 350 else None
        return person.wants(tool_pose=pose, outcome=done) if person.status.steps >= 4 else Hand()

    person = Person(wish, robot)

    assert person.story() == [("taken over", 5), ("done", 346)]  # Beyond the skill's max_steps.
    assert person.result.success
    demonstration = person.steps[5:]
    assert [step.index for step in demonstration] == list(range(346))
    assert (person.steps[4].truncated, demonstration[-1].terminated) == (True, True)
    assert {step.action.shape for step in demonstration} == {(4,)}


def test_the_arm_stops_for_a_stale_hand_and_the_episode_ends_for_a_lost_one():
    def wish(person):
        age = {0: 0, 1: 0, 2: 200, 3: 2000}[person.status.steps // 10]
        return person.wants(age, tool_pose=(0.5, 0.3, 0.3, *pointing_down(0)))

    person = Person(wish)
    speeds = [np.abs(step.command["arm"]).max() for step in person.steps]

    assert speeds[15] > 0.1
    assert max(speeds[21:]) < 1e-9
    assert person.result.outcome == take_over.LOST
    assert person.result.skills[-1].name == "align"


def test_a_skill_that_is_handed_back_goes_on_alone_and_an_old_ending_ends_nothing():
    old = {"take_over": 1, "outcome": Outcome.failure()}
    person = Person(lambda person: person.wants(**old, skill="align" * (person.status.steps < 10)))

    assert person.story()[:2] == [("taken over", 1), ("handed back", 10)]
    assert person.result.success


def test_a_take_over_passes_on_the_data_that_the_script_reached():
    runner = JobRunner(Job("pick_place"))
    grasp, hand = runner.procedure.skill("grasp"), Hand("grasp", heard=time.monotonic())
    grasp.learnable = True
    phase = Takeable(grasp, runner.world.spec, lambda: hand)

    def watch(episode, observation, ended):
        nonlocal hand
        if phase.driver.running:
            x, y, z, *turn = observation["tool_pose"].tolist()
            hand = hand._replace(
                take_over=phase.status().take_over,
                gripper=1.0,
                tool_pose=(x, y, z + 0.05, *turn) if phase.steps > 50 else (),
                outcome=Outcome.success() if z > 0.25 else None,
            )

    runner.wrap(
        lambda root: Watched(root.replace_leaves(lambda s: phase if s is grasp else s), watch)
    )
    (run,) = (run for run in runner.run(seed=3)[0].skills if run.by_hand)

    assert run.outcome.data == {"resting_height": pytest.approx(0.02, abs=0.002)}
