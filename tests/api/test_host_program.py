import os
import subprocess
import sys
from pathlib import Path

from skill_nodes.nodes.process.environment import NETWORK_VARIABLE, private_domain


def test_a_program_with_its_own_node_and_classes_is_left_as_it_was():
    with private_domain() as domain:
        ended = subprocess.run(
            [sys.executable, Path(__file__).with_name("host_program.py")],
            env={**os.environ, "ROS_DOMAIN_ID": str(domain), NETWORK_VARIABLE: "0"},
            capture_output=True,
            text=True,
            timeout=150,
        )

    assert (ended.returncode, ended.stdout) == (0, ""), ended.stderr
