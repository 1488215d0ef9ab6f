"""Runs on a two-node Ray cluster and kills one node. It must be alone in a network namespace."""

import subprocess
import sys
import threading
from pathlib import Path

import psutil
import ray
from ray.cluster_utils import Cluster

from skill_nodes.recording.episodes import Bag
from tests.environments.test_vector_env import make, rollout
from tests.support import cli_json, eventually

SLOW_MODULE = """
import time
from tests.toys import Wander

class Slow(Wander):
    def start(self, observation, context):
        time.sleep(0.1)
        super().start(observation, context)
"""
PROCEDURE = """
version: 1
environment: Pendulum-v1
skills:
  slow:
    option: only_here:Slow
    observe: [{rename: {observation: x, reward: y}}]
    learnable: true
procedure: slow
"""


def nodes_with_workers():
    actors = ray._private.state.actors().values()
    return {actor["Address"]["NodeID"] for actor in actors if actor["State"] == "ALIVE"}


def kill(node):
    """As a power cut would: the node's manager and its workers, with no warning."""
    manager = psutil.Process(node.all_processes["raylet"][0].process.pid)
    for process in (manager, *manager.children(recursive=True)):
        process.kill()


def main(folder):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    node = {"num_cpus": 1, "object_store_memory": 80 * 2**20, "node_ip_address": "127.0.0.1"}
    head = {**node, "include_dashboard": False}
    cluster = Cluster(initialize_head=True, head_node_args=head)
    second = cluster.add_node(**node)
    # The cluster's processes cannot import this module: its code has to travel with the work.
    (folder / "only_here.py").write_text(SLOW_MODULE)
    (folder / "slow.yaml").write_text(PROCEDURE)
    words, bag = ("run", folder / "slow.yaml", "--episodes", 40), folder / "bag"
    spread = []

    def kill_midway():
        eventually(lambda: (bag / "metadata.yaml").exists() and len(Bag(bag).results) > 3)
        spread.append(nodes_with_workers())
        kill(second)

    killer = threading.Thread(target=kill_midway)
    killer.start()
    on_ray = cli_json(*words, "--ray", cluster.address, "--record", bag)
    killer.join()

    assert len(spread[0]) == 2
    assert on_ray["episodes"] == cli_json(*words, "--runtime", "local")["episodes"]
    assert [result.seed for result in Bag(bag).results.values()] == list(range(40))
    assert rollout(make(ray=cluster.address, workers=2)) == rollout(make())
    print("survived", file=sys.stderr)


if __name__ == "__main__":
    main(Path.home())
