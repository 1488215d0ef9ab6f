import json
import shlex
import signal
from itertools import pairwise
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from skill_nodes.nodes.launching.graph import plan_nodes
from skill_nodes.runtime.job import View
from tests.deployment.containers import COMPOSE_FILE, Containers, compose_services
from tests.support import cli_json, eventually

NODES = [plan.name for plan in plan_nodes("pick_place", record=Path("bag"))]


def node_in(command):
    """The module, the remappings and the parameters on a node's command line."""
    words = shlex.split(command[2].partition("$(")[0]) if command[0] == "sh" else command
    pairs = list(pairwise(words))
    rules = [value for flag, value in pairs if flag == "-r" and value != "__ns:=/"]
    settings = (value.split(":=") for flag, value in pairs if flag == "-p")
    parameters = {name: YAML(typ="safe").load(value) for name, value in settings}
    for name in {"bag", "model"} & parameters.keys():
        parameters[name] = parameters[name] and Path(parameters[name]).resolve()
    return (
        dict(pairs)["-m"],
        rules,
        {name: value for name, value in parameters.items() if value != "" and name != "host"},
    )


def test_every_planned_node_is_a_service_with_its_own_health_check():
    services = YAML(typ="safe").load(COMPOSE_FILE)["services"]

    assert {name for name, service in services.items() if "profiles" not in service} == set(NODES)
    assert [services[name]["healthcheck"]["test"][-1] for name in NODES] == [
        f"node:={name}" for name in NODES
    ]


@pytest.mark.parametrize(
    ("variables", "options"),
    [
        ({}, {"realtime": True}),
        (
            {"ROBOT": "jaco", "ALIGN_MODEL": "models/my align.onnx", "REALTIME": "false"},
            {"robot": "jaco", "use": {"align": "models/my align.onnx"}},
        ),
    ],
)
def test_compose_starts_what_is_planned(variables, options):
    services = compose_services(**variables)

    for plan in plan_nodes("pick_place", record=Path("bags"), view=View(serving=True), **options):
        assert node_in(services[plan.name]["command"]) == node_in(plan.command())


def test_no_node_but_the_robots_leaves_the_internal_network_and_it_sends_nothing():
    services = compose_services()
    robot, page = services.pop("robot"), services.pop("page")

    assert YAML(typ="safe").load(COMPOSE_FILE)["networks"]["ros"] == {"internal": True}
    assert all(list(service["networks"]) == ["ros"] for service in services.values())
    assert not any("ports" in service for service in services.values())
    assert page["command"][0] == "socat"
    assert [port["host_ip"] for port in page["ports"]] == ["127.0.0.1"]
    assert "--dry-run" in robot["command"]
    assert "--network" not in robot["command"]
    assert "SUBNET" not in json.dumps(robot)


@pytest.mark.timeout(400)
def test_services_in_separate_networks_exchange_data_and_stop_cleanly(tmp_path):
    services = compose_services(EPISODES="2", REALTIME="false")
    with Containers(services, tmp_path) as containers:
        nodes = {name: containers.start(name) for name in NODES}
        status, output = containers.run("episodes")
        assert (status, output.splitlines()[-1]) == (0, "success 2/2 (100%)"), output

        nodes["viewer"] = containers.start("viewer")
        for name in ("bridge", "recorder", "skill_align", "sequencer", "viewer"):
            eventually(lambda name=name: containers.check_health(name) == (0, ""))
        address = next(line for line in nodes["viewer"].stdout if "The live page is at" in line)
        assert containers.fetch("viewer", address.split()[-1]) == "200"
        assert containers.fetch("viewer", "http://127.0.0.1:8080") == "403"
        nodes["skill_place"].send_signal(signal.SIGSTOP)
        status, output = containers.check_health("skill_place")
        assert (status, output.split()[:2]) == (1, ["error:", "skill_place"])
        nodes["skill_place"].send_signal(signal.SIGCONT)

        for name in reversed(nodes):
            nodes[name].terminate()
            assert nodes[name].wait(30) == 0

    (bag,) = (tmp_path / "bags").iterdir()
    assert cli_json("bag", "info", bag)["topics"]["/sequencer/episodes"] == 2
