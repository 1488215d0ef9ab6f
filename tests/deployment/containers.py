"""Runs compose services without a Docker engine: each in a network namespace of its own."""

import json
import os
import secrets
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support import REPOSITORY

COMPOSE_FILE = REPOSITORY / "docker" / "compose.yaml"
_FETCH = """
import http.client, sys, urllib.parse
url = urllib.parse.urlsplit(sys.argv[1])
connection = http.client.HTTPConnection(url.netloc)
connection.request("GET", url.path or "/")
print(connection.getresponse().status)
"""


def compose_services(**variables):
    """The services of every profile, as Compose itself resolves them."""
    for tool in (["docker-compose"], ["docker", "compose"]):
        if shutil.which(tool[0]) and _works(*tool, "version"):
            command = [*tool, "-f", COMPOSE_FILE, "--profile", "*", "config", "--format", "json"]
            environment = {"PATH": os.environ["PATH"], "HOME": str(Path.home()), **variables}
            text = subprocess.check_output(command, env=environment, text=True, timeout=60)
            # The output is a compose file again, so its dollars are still escaped.
            return json.loads(text.replace("$$", "$"))["services"]
    pytest.skip("Docker Compose is not installed")


class Containers(ExitStack):
    """A switch with no route out. Each service also gets its own /dev/shm, as in a container."""

    def __init__(self, services, folder):
        super().__init__()
        self.processes = {}
        self._services, self._folder = services, folder
        self._prefix = f"skills-{secrets.token_hex(4)}"
        self._plugged = []

    def __enter__(self):
        switch = self._switch = f"{self._prefix}-switch"
        if not shutil.which("ip") or not _works("ip", "netns", "add", switch):
            pytest.skip("network namespaces need iproute2 and root")
        self.callback(_ip, f"netns delete {switch}")
        if not _works(*f"ip -n {switch} link add ros up type bridge mcast_snooping 0".split()):
            self.close()
            pytest.skip("this kernel has no network bridges")
        return self

    def start(self, name):
        self.processes[name] = self._spawn(name, self._services[name]["command"])
        return self.processes[name]

    def run(self, name):
        return self._finish(self.start(name))

    def check_health(self, name):
        kind, entrypoint, *command = self._services[name]["healthcheck"]["test"]
        # All that the entrypoint does is to source ROS 2, which the wheels do not need.
        assert (kind, entrypoint) == ("CMD", "with-ros")
        return self._finish(self._spawn(name, command))

    def fetch(self, name, url):
        """The HTTP status that `url` gives inside the service's network namespace."""
        return self._finish(self._spawn(name, ["python3", "-c", _FETCH, url]))[1].strip()

    def _finish(self, process):
        output, _ = process.communicate(timeout=170)
        return process.returncode, output

    def _spawn(self, name, command):
        space = f"{self._prefix}-{name}"
        if name not in self._plugged:
            self._plugged.append(name)
            self._plug(space, len(self._plugged))
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        image = {"PATH": path, "OPENBLAS_NUM_THREADS": "1"}
        private_memory = ["sh", "-c", 'mount -t tmpfs shm /dev/shm && exec "$@"', "sh"]
        process = subprocess.Popen(
            ["ip", "netns", "exec", space, *private_memory, *command],
            env={**os.environ, **image, **self._services[name]["environment"]},
            cwd=self._folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def _plug(self, space, number):
        _ip(f"netns add {space}")
        self.callback(_ip, f"netns delete {space}")
        _ip(f"-n {self._switch} link add port{number} type veth peer name eth0 netns {space}")
        _ip(f"-n {self._switch} link set port{number} master ros up")
        _ip(f"-n {space} address add 192.0.2.{number}/24 dev eth0")
        for link in ("lo", "eth0"):
            _ip(f"-n {space} link set {link} up")


def _ip(words):
    subprocess.run(["ip", *words.split()], check=True, timeout=30)


def _works(*command):
    return subprocess.run(command, capture_output=True, timeout=60).returncode == 0
