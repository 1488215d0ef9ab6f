"""What the first release's manual printed still works, whatever today's manual prints."""

import re
import shlex
from argparse import ArgumentParser
from contextlib import closing
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import skill_nodes
from skill_nodes.learning.diversity.sketch import Sketch
from skill_nodes.robots.hardware import load_hardware
from tests.released.conftest import FILES
from tests.support import cli, cli_json

EXAMPLES = dict(
    re.findall(r"^## (\S+)\n\n```\w+\n(.*?)^```", (FILES / "examples.md").read_text(), re.M | re.S)
)


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in EXAMPLES.items():
        Path(name).write_text(text)


def test_every_command_line_is_still_understood(monkeypatch):
    class UnderstoodError(Exception):
        pass

    def parse_only(parser, words, parse=ArgumentParser.parse_args):
        raise UnderstoodError(parse(parser, words))

    monkeypatch.setattr(ArgumentParser, "parse_args", parse_only)
    for line in EXAMPLES["commands"].splitlines():
        with pytest.raises(UnderstoodError):
            cli(*shlex.split(line)[1:])


def test_every_training_gives_only_settings_that_its_method_takes(monkeypatch):
    figures = {"config": {"algo": "any", "evaluation_episodes": 0}}
    monkeypatch.setattr("skill_nodes.learning.train.train", lambda *_, **__: figures)
    monkeypatch.setattr("skill_nodes.runtime.job.Job.load", lambda _: None)
    monkeypatch.setattr("skill_nodes.api.training._evaluate", lambda *_: None)
    lines = [line for line in EXAMPLES["commands"].splitlines() if " train " in line]

    assert len(lines) > 5
    for line in lines:
        cli_json(*shlex.split(line)[1:])


@pytest.mark.parametrize(
    ("procedure", "skills"),
    [
        ("nod.yaml", ["reach", "nod", "nod", "nod"]),
        ("nod.py", ["nod", "nod", "nod"]),
        ("nudge.yaml", ["nudge", "balance"]),
        ("balance.yaml", ["balance"]),
        ("home.yaml", ["catch", "to_catch", "catch"]),
    ],
)
def test_a_procedure_runs(saved, procedure, skills):
    [episode] = cli_json("run", procedure, "--runtime", "local")["episodes"]

    assert [run["name"] for run in episode["skills"]][: len(skills)] == skills


def test_the_hardware_profile_and_the_sketch_load(saved):
    assert load_hardware(path=Path("cell.yaml")).gripper.open == 0.044
    assert list(Sketch(Path("household.yaml")).landmarks) == ["key", "door", "goal"]


def test_a_chunked_policy_steps_the_environments():
    program = EXAMPLES["environments"] + EXAMPLES["chunks"]
    names = {"predict": lambda seen: np.zeros((len(seen), 3, *names["env"].action_space.shape))}

    exec(program.replace("workers=2, ", "").replace("1000", "5"), names)

    with closing(names["envs"]) as envs:
        assert names["observations"] in envs.observation_space
        assert names["rewards"].shape == (16,)


def test_gymnasium_makes_the_walker():
    names = {"skill_nodes": skill_nodes, "gymnasium": gymnasium}

    exec(EXAMPLES["walker"], names)

    with closing(names["envs"]) as envs:
        assert names["env"].reset(seed=0)[0] in envs.single_observation_space
        assert envs.num_envs == 64
