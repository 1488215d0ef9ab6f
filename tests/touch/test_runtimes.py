"""Compliance and the force limit across real nodes, and in a bag."""

import numpy as np

import skill_nodes
from skill_nodes.options import Chosen, Compliant
from skill_nodes.recording.importing.inversion import Inverse
from tests.nodes.test_runtime import assert_same_steps
from tests.support import cli_json
from tests.touch.support import HOVER, moving, simulated, text_of

PRESS = """press:
    option: {constant: {action: [0.002, 1000, 0]}}
    learnable: true
    observe: {keep: tool_wrench}
    action:
      compose:
        - slice:
            of: {compliant: {frame: tool, linear_stiffness: {low: 0, high: 2000}}}
            names: [tool_vz, stiffness_z]
        - actuators: gripper
    succeed_when: {force: {above: 10, along: z}}
    max_seconds: 3"""


def test_both_runtimes_agree_exactly_and_the_chosen_gains_are_recorded(tmp_path):
    path = tmp_path / "touch.yaml"
    skills = HOVER, PRESS, moving("ram", -0.05, 1), moving("up", 0.05, 0.1)
    flow = "{sequence: [hover, press, {fallback: [ram, up]}]}"
    path.write_text(text_of(*skills, flow=flow))
    words = "run", path, "--episodes", 2, "--record"

    local = cli_json(*words, tmp_path / "local", "--runtime", "local")
    ros = cli_json(*words, tmp_path / "ros", "--runtime", "ros")

    assert ros["episodes"] == local["episodes"]
    assert_same_steps(tmp_path / "ros", tmp_path / "local", "press")
    causes = [run["cause"] for run in ros["episodes"][0]["skills"]]
    assert causes == ["none", "none", "force_limit", "none"]
    run, _ = skill_nodes.load_runs(path, "press", bags=tmp_path / "ros")
    assert run.actions[-1].tolist() == [0.002, 1000, 0]
    assert run.world.commands[-1]["compliance"][:3].tolist() == [0, 0, 1000]


def test_a_person_who_takes_over_moves_the_tool_with_middling_gains():
    world, space = simulated(), Compliant(linear_damping=Chosen(low=1000, high=3000))
    inverse, seen = Inverse(space, space.prepare(world.spec)), world.reset(0)
    arm = space.command(np.array([0.01, 0, 0, 0, 0, 0.1, 1000, 1000, 1000]), seen)["arm"]

    action = inverse.action({"arm": arm}, seen)

    assert np.allclose(action, [0.01, 0, 0, 0, 0, 0.1, 2000, 2000, 2000])
