import time

import pytest

from skill_nodes.procedures.loading import find_procedure
from tests.support import cli_json, refusal

PICK_PLACE = find_procedure("pick_place").read_text()


def run(path):
    return cli_json("run", path, "--runtime", "local", "--robot", "jaco")["episodes"]


@pytest.mark.parametrize(
    ("right", "wrong", "expected"),
    [
        ("option: grasp", "option: grip", "(did you mean 'grasp'?); valid choices: move_to, "),
        ("max_steps: 300", "max_step: 300", "did you mean 'max_steps'"),
        ("max_steps: 300", "max_steps: soon", "expected a number"),
        ("max_steps: 300", "max_steps: 2.5", "whole number"),
        ("align, grasp, place]", "align, gasp, place]", "approach, align, grasp, place"),
        ("sequence:", "series:", "valid choices: sequence, repeat"),
        ("of: block_pose", "of: brick_pose", "skill 'align': unknown observation 'brick_pose'"),
        ("tool_vz, tool_wz]", "tool_vz, yaw]", "valid choices: tool_vx"),
        ("rotation: axes", "rotation: euler", "valid choices: quaternion, axes"),
        ("[0.5, 0, 0.16]", "[0.5, 0]", "a list of 3 values"),
        ("task: pick_place", "task: juggle", "valid choices: table, pick_place"),
        ("version: 1", "version: 2", "upgrade skill-nodes"),
        ("option: grasp", "option: no_such_module:Grasp", "cannot import"),
        ("option: grasp", "option: subprocess:Popen", "must be a subclass of Option"),
        ("    option: grasp", "\toption: grasp", "spaces, not tabs"),
        ("    max_steps: 200", "    option: place", "given twice"),
        ("    action: cartesian", "    action: actuators", "needs the actions vx"),
    ],
)
def test_a_mistake_is_reported_with_its_line(tmp_path, right, wrong, expected):
    path = tmp_path / "procedure.yaml"
    path.write_text(PICK_PLACE.replace(right, wrong))
    line = PICK_PLACE[: PICK_PLACE.index(right)].count("\n") + 1

    message = refusal("run", path, "--robot", "jaco")

    assert message.startswith(f"{path}, line {line}: ")
    assert expected in message


@pytest.mark.parametrize(
    "content",
    [
        PICK_PLACE.encode("utf-8-sig"),
        PICK_PLACE.encode("utf-16"),
        f"# Turned by 90°\n{PICK_PLACE}".encode(),
        PICK_PLACE.replace("\n", "\r\n").encode(),
        PICK_PLACE.replace("0.16", "16e-2").replace("300", "3e2").encode(),
        PICK_PLACE.replace("true", "Yes").replace("sequence", "Sequence").encode(),
        PICK_PLACE.replace("skills:", "SKILLS:").replace("n: axes", "n: Axes").encode(),
    ],
    ids=["bom", "utf-16", "beyond ascii", "crlf", "exponents", "letter case", "upper-case keys"],
)
def test_a_file_as_people_save_it_runs_the_same(tmp_path, content):
    path = tmp_path / "procedure.yaml"
    path.write_bytes(content)

    assert run(path) == run("pick_place")


@pytest.mark.parametrize(("comment", "encoding"), [("90°", "cp1252"), ("右へ", "shift_jis")])
def test_an_encoding_that_could_only_be_guessed_is_refused(tmp_path, comment, encoding):
    path = tmp_path / "procedure.yaml"
    path.write_bytes(f"{PICK_PLACE}# {comment}\n".encode(encoding))

    assert "save it as UTF-8" in refusal("run", path)


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("", "is empty"),
        ("#" * 300_000, "256 KiB"),
        ("[" * 5000, "nested deeper"),
        ("&a [*a]", "nested deeper"),
        (LAUGHS, "aliases expanded"),
        ("- 1", "expected `key: value` pairs"),
        ("\0\1\2", "not plain text"),
        ("skills: {}", "add `version: 1`"),
    ],
    ids=lambda value: value[:12],
)
def test_a_file_past_the_limits_is_refused_quickly(tmp_path, content, expected):
    path = tmp_path / "procedure.yaml"
    path.write_text(content)
    began = time.process_time()

    assert expected in refusal("run", path)
    assert time.process_time() - began < 10


def test_users_name_their_own_option_class_beside_the_file(tmp_path):
    (tmp_path / "my_nod.py").write_text(
        "from skill_nodes import Option, Outcome\n"
        "class Nod(Option):\n"
        "    def __init__(self, steps: int, speed=0.1): self.steps, self.speed = steps, speed\n"
        "    def start(self, observation, context): self.context = context\n"
        "    def termination(self, observation): return self.context.elapsed >= self.steps\n"
        "    def act(self, observation): print('noise'); return [0, 0, self.speed, 0, 0, 0]\n"
        "    def outcome(self, observation): return Outcome.success(speed=self.speed)\n"
    )
    path = tmp_path / "nod.yaml"
    path.write_text(
        "version: 1\n"
        "skills:\n"
        "  nod: {option: {'my_nod:Nod': {steps: 5, speed: 1e-3}}, action: cartesian}\n"
        "procedure: {repeat: {do: nod, times: 3}}\n"
    )

    (episode,) = run(path)

    assert (episode["success"], episode["ticks"], episode["data"]) == (True, 15, {"speed": 0.001})


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["pick_place", "--robot", "ur5"], "unknown robot 'ur5'; valid choices: jaco, sawyer"),
        (["pick_plase"], "did you mean 'pick_place'"),
        (["missing.yaml"], "there is no procedure file"),
        (["pick_place", "--use", "align"], "SKILL=FILE.onnx"),
        (["pick_place", "--use", "aline=a.onnx"], "unknown skill 'aline'"),
        (["pick_place", "--use", "align=missing.onnx"], "cannot read the model"),
        (["pick_place", "--arguments", "[1]"], "must be a JSON object"),
    ],
)
def test_bad_arguments_are_refused_before_any_node_starts(words, expected):
    assert expected in refusal("run", *words)


def test_procedures_in_two_folders_each_get_their_own_module(tmp_path):
    for steps in (2, 3):
        folder = tmp_path / str(steps)
        folder.mkdir()
        (folder / "namesake.py").write_text(
            "from tests.toys import Walk\n"
            f"class Mine(Walk):\n    def __init__(self): super().__init__({steps})\n"
        )
        (folder / "walk.yaml").write_text(
            "{version: 1, skills: {walk: {option: 'namesake:Mine', action: {actuators: gripper}}},"
            " procedure: {sequence: {repeat: {do: walk, times: 1}}}}"
        )

    assert [run(tmp_path / name / "walk.yaml")[0]["ticks"] for name in "232"] == [2, 3, 2]


@pytest.mark.parametrize(
    "environment",
    [
        "{CartPole-v1: {max_episode_steps: 3}}",
        "{'gymnasium:make': {id: CartPole-v1, max_episode_steps: 3}}",
    ],
)
def test_an_environment_takes_settings(tmp_path, environment):
    path = tmp_path / "pole.yaml"
    path.write_text(
        f"version: 1\nenvironment: {environment}\n"
        "skills: {idle: {option: constant}}\nprocedure: idle"
    )

    assert cli_json("run", path, "--runtime", "local")["episodes"][0]["ticks"] == 3
