"""A node's process ends, whatever its libraries do on the way out."""

import os
import subprocess
import sys

import pytest

from skill_nodes.nodes.process.environment import private_domain

SPINS = """
import atexit
from skill_nodes.errors import InputError
from skill_nodes.nodes.process.node import StackNode, run_node

class Brief(StackNode):
    def work(self):
        atexit.register(sum, range(10**15))  # Like Fast DDS, it never lets go of the GIL.
        {ending}

run_node(lambda: Brief("brief"))
"""


@pytest.mark.parametrize(("ending", "status"), [("pass", 0), ("raise InputError('bad')", 2)])
def test_a_node_that_spins_as_it_exits_still_ends_with_its_status(ending, status):
    with private_domain() as domain:
        ended = subprocess.run(
            [sys.executable, "-c", SPINS.format(ending=ending)],
            env={**os.environ, "ROS_DOMAIN_ID": str(domain)},
            timeout=60,
        )

    assert ended.returncode == status
