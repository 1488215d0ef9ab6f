"""A user's script with no main guard, classes of its own and an rclpy node. A test runs it."""

import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
import rclpy

import skill_nodes
from skill_nodes.options import Skill, Subtask

CALLER = os.getpid()


class Wiggle(skill_nodes.Option):
    def __init__(self, broken=False):
        self.broken = broken

    def prepare(self, spec):
        if self.broken and os.getpid() != CALLER:
            raise ValueError("the licence is for one process")

    def start(self, observation, context):
        self.rng = context.rng
        if context.episode.seed == 99:
            os.kill(CALLER, signal.SIGINT)

    def act(self, observation):
        return self.rng.uniform(-2, 2)


def procedure(**settings):
    skill = Skill("wiggle", Wiggle(**settings), Subtask(max_steps=10))
    return skill_nodes.Procedure(skill, environment="Pendulum-v1")


def state():
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    children = psutil.Process().children(recursive=True)
    return dict(os.environ), handlers, children, threading.enumerate(), Path.cwd(), list(sys.path)


def scores(runtime):
    return [
        each.score for each in skill_nodes.run(procedure(), episodes=2, runtime=runtime).episodes
    ]


signal.signal(signal.SIGINT, signal.default_int_handler)
rclpy.init()
node = rclpy.create_node("own")
local = scores("local")
before = state()

with ThreadPoolExecutor(1) as thread:
    assert thread.submit(scores, "ros").result() == local
with pytest.raises(skill_nodes.InputError, match=r"ended with .* the licence is for one process"):
    skill_nodes.run(procedure(broken=True))
assert rclpy.ok()
with pytest.raises(KeyboardInterrupt):
    skill_nodes.run(procedure(), seed=99, episodes=10**6)

assert state() == before
# rclpy's handler, which Python cannot see, has heard the interrupt too.
assert not rclpy.ok()
