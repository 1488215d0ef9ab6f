"""Starts two Ray nodes as the manual says, and kills one. It needs namespaces of its own."""

import json
import os
import re
import shlex
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import psutil
import ray
import torch

from skill_nodes.runtime.workers.hangs import PATIENCE_VARIABLE
from tests.support import REPOSITORY, cli, cli_json, eventually, refusal, without_export

HOST = "127.0.0.2"  # For 127.0.0.1, Ray would look for this machine's address on the internet.
HEAD = f"{HOST}:6379"
SMALL = f"--node-ip-address={HOST} --num-cpus=1 --object-store-memory={80 * 2**20}"
# The cluster's processes cannot import this module: its code has to travel with the work.
MODULE = """
import os, pathlib, signal
from gymnasium.envs.classic_control import PendulumEnv
from gymnasium.wrappers import TimeLimit

class Mortal(PendulumEnv):
    steps = 0

    def step(self, action):
        self.steps += 1
        if self.steps == 140:  # In the second rollout, and in mid-episode.
            for order in pathlib.Path.home().glob(f"*_{os.getppid()}"):
                order.unlink()
                if order.name.startswith("kill"):  # As a power cut would: the node and its worker.
                    os.kill(os.getppid(), signal.SIGKILL)
                    os.kill(os.getpid(), signal.SIGKILL)
                os.kill(os.getpid(), signal.SIGSTOP)
        return super().step(action)

def make():
    return TimeLimit(Mortal(), 25)
"""
PROCEDURE = """
version: 1
environment: only_here:make
skills: {swing: {option: constant, observe: {keep: observation}, reward: observed}}
procedure: swing
"""


def manuals_commands():
    page = (REPOSITORY / "docs/guides/environments.md").read_text()
    section = page.partition("### On a Ray cluster")[2].replace("HEAD:6379", HEAD)
    return re.findall(r"```sh\n(.*?)\n```", section, re.DOTALL)[:3]


def start_node(command):
    """Returns its raylet, the parent of its workers."""

    def raylets():
        return {process.pid for process in psutil.process_iter() if process.name() == "raylet"}

    before = raylets()
    subprocess.run(f"{command} {SMALL}", shell=True, check=True)
    (raylet,) = raylets() - before
    return raylet


def start_check(address=HEAD, within="", **variables):
    words = [*within.split(), sys.executable, "-m", "skill_nodes.runtime.workers.ray_check"]
    return subprocess.Popen([*words, address], env=os.environ | variables, stdout=subprocess.PIPE)


def verdict(check):
    return check.communicate()[0].decode()


@contextmanager
def metadata(**changes):
    """Has the head say other things of itself, which takes no second Python and reports nothing."""
    head, key = ray._raylet.GcsClient(address=HEAD), b"CLUSTER_METADATA"
    true = head.internal_kv_get(key, b"cluster")
    head.internal_kv_put(key, json.dumps(json.loads(true) | changes).encode(), True, b"cluster")
    yield
    head.internal_kv_put(key, true, True, b"cluster")


def trained_weights(folder, name, *placement):
    words = "train", folder / "swing.yaml", "swing", "--algo", "ppo", "--steps", 600
    for setting in ("rollout_steps=200", "environments=2", "evaluation_episodes=0", "epochs=1"):
        words += "--set", setting
    with without_export():
        finished = cli(*words, "--out", folder / f"{name}.onnx", *placement)
    print(finished.err, file=sys.stderr)
    assert finished.status == 0
    (checkpoint,) = folder.glob(f"{name}*/checkpoint.pt")
    return torch.load(checkpoint, weights_only=True)["state"]["learner"]


def statuses():
    return [process.info["status"] for process in psutil.process_iter(["status"])]


def main(folder):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    (folder / "ray_bootstrap_config.yaml").write_text("{}")  # Or the head asks which cloud this is.
    (folder / "only_here.py").write_text(MODULE)
    (folder / "swing.yaml").write_text(PROCEDURE)
    head, join, run = manuals_commands()

    assert "no Ray cluster" in refusal(*shlex.split(run)[1:])
    with socket.create_server((HOST, 7000)):
        mute = start_check(f"{HOST}:7000", RAY_AUTH_TOKEN="0")
        first = start_node(head)
        stranger = start_check(within="unshare --pid --fork --mount-proc")  # It sees no raylet.
        tokenless = start_check(HOME=str(folder / "elsewhere")), start_check(RAY_AUTH_TOKEN="0")
        second = start_node(join)
        assert "does not answer as a Ray head" in verdict(mute)
    assert f"run `ray start --address={HEAD}` here" in verdict(stranger)
    assert all("copy ~/.ray/auth_token" in verdict(check) for check in tokenless)
    with metadata(python_version="3.11.99"):
        assert "on Python 3.11.99, but this is" in verdict(start_check())
    with metadata(git_commit="as a head that reports usage has it"):
        assert "reports usage" in verdict(start_check())

    assert cli_json(*shlex.split(run)[1:], "--workers", 1)["success_rate"] == 1

    (folder / f"freeze_{first}").touch()
    (folder / f"kill_{second}").touch()
    with patch.dict(os.environ, {PATIENCE_VARIABLE: "2"}):
        on_ray = trained_weights(folder, "on_ray", "--ray", HEAD)

    assert not [*folder.glob("freeze_*"), *folder.glob("kill_*")]
    assert not ray.is_initialized()
    torch.testing.assert_close(on_ray, trained_weights(folder, "here"), rtol=0, atol=0)
    eventually(lambda: psutil.STATUS_STOPPED not in statuses())
    print("survived", file=sys.stderr)


if __name__ == "__main__":
    main(Path.home())
