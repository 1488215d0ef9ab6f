"""`run`, `train`, `compare` and `load_runs`, called in this process."""

import inspect
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import skill_nodes
from skill_nodes import InputError, Option, Procedure
from skill_nodes.options import Skill, Subtask
from tests.support import REPOSITORY, cli, cli_json


class Push(Option):
    def act(self, observation):
        return 1.0


def swing(option=None, **settings):
    skill = Skill("swing", option or Push(), Subtask(max_steps=20), learnable=True, **settings)
    return Procedure(skill, environment="Pendulum-v1")


def test_the_manuals_loop_records_trains_and_compares_in_ten_lines(tmp_path, monkeypatch, capfd):
    page = (REPOSITORY / "docs/reference/python.md").read_text()
    program, names = re.search(r"```python\n(.*?)```", page, re.S)[1], {}
    monkeypatch.chdir(tmp_path)

    exec(program, names)

    assert len(program.splitlines()) <= 10
    assert names["scripted"].success_rate == 1
    assert len(names["runs"]) == 40
    assert names["comparison"].candidate.value >= 0.8
    out, err = capfd.readouterr()
    assert len(out.splitlines()) == program.count("print(")
    assert "\r" not in err
    assert len(err.splitlines()) <= 4 * 7


@pytest.mark.parametrize("name", ["run", "train", "compare"])
def test_the_keywords_are_the_commands_flags(name, capsys):
    with pytest.raises(SystemExit):
        skill_nodes.cli.main.main([name, "--help"])
    flags = set(re.findall(r"^  --(?:no-)?([\w-]+)", capsys.readouterr().out, re.M)) - {"json"}

    parameters = inspect.signature(getattr(skill_nodes, name)).parameters.values()

    keywords = {each.name for each in parameters if each.kind is each.KEYWORD_ONLY}
    assert keywords == {flag.replace("-", "_") for flag in flags}


def test_run_gives_what_the_command_prints():
    printed = cli_json("run", "pick_place", "--runtime", "local", "--seed", 4)

    run = skill_nodes.run("pick_place", runtime="LOCAL", seed=np.int64(4))

    assert (run.success_rate, run.mean_score) == (printed["success_rate"], printed["mean_score"])
    assert list(run.episodes[0].final_qpos) == printed["episodes"][0]["final_qpos"]


def test_a_thread_records_an_object_and_reads_one_bag_or_several(tmp_path):
    procedure, bags = swing(), [tmp_path / "a", str(tmp_path / "b")]

    def record(seed):
        return skill_nodes.run(procedure, runtime="local", episodes=2, seed=seed, record=bags[seed])

    with ThreadPoolExecutor(2) as threads:
        first, _ = threads.map(record, range(2))

    runs = skill_nodes.load_runs(procedure, "swing", bags=bags[0])
    assert [(len(run.observations), len(run.actions), len(run.rewards)) for run in runs] == [
        (episode.ticks,) * 3 for episode in first.episodes
    ]
    assert len(skill_nodes.load_runs(procedure, "swing", bags=iter(bags))) == 4


def test_training_neither_takes_nor_changes_the_callers_torch(tmp_path):
    settings = {"hidden": (8, 8), "warmup": 10, "evaluation_episodes": 1, "threads": None}
    settings |= {"batch_size": 8, "reward": "procedure"}
    threads, before = set(threading.enumerate()), torch.get_num_threads()
    torch.set_num_threads(3)
    torch.set_default_dtype(torch.float64)
    random_state = torch.get_rng_state()
    try:
        with torch.no_grad():
            trained = skill_nodes.train(
                swing(), "swing", algo="sac", steps=1e2, set=settings, out=tmp_path / "a.onnx"
            )
            assert not torch.is_grad_enabled()
        assert (torch.get_num_threads(), torch.get_default_dtype()) == (3, torch.float64)
    finally:
        torch.set_num_threads(before)
        torch.set_default_dtype(torch.float32)

    assert torch.equal(torch.get_rng_state(), random_state)
    assert trained.model.is_file()
    assert trained.figures["updates"] > 0
    assert set(threading.enumerate()) <= threads


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"episodes": 0}, "episodes takes a whole number from 1"),
        ({"episodes": 2.5}, "episodes takes a whole number"),
        ({"seed": -1}, "seed takes a whole number from 0"),
        ({"workers": True}, "workers takes a whole number"),
        ({"runtime": "rso"}, "did you mean 'ros'"),
        ({"use": "align=a.onnx"}, "use takes a dictionary"),
        ({"record": True}, "record takes a string"),
        ({"arguments": {"x": object()}}, "must fit in JSON"),
        ({"realtime": "false"}, "True or False"),
        ({"port": 1}, "is for the live page"),
        ({"video": "a.mp4", "runtime": "ros"}, "runs the local runtime"),
    ],
)
def test_bad_arguments_are_refused(keywords, message):
    with pytest.raises(InputError, match=message):
        skill_nodes.run("pick_place", **keywords)


def test_what_cannot_reach_another_process_is_refused():
    class Locked(Push):
        def __deepcopy__(self, memo):
            return self

    option = Locked()
    option.lock = threading.Lock()

    with pytest.raises(InputError, match="cannot be sent to another process"):
        skill_nodes.run(swing(option))
    with pytest.raises(InputError, match="observers of skill 'swing'"):
        skill_nodes.run(swing(observers=[print]))


def test_a_procedure_file_cannot_end_the_caller(tmp_path):
    (file := tmp_path / "leaves.py").write_text("raise SystemExit(0)")

    with pytest.raises(InputError, match="exits when it is loaded"):
        skill_nodes.run(file)
    assert cli("run", file).status == 2
