import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support import REPOSITORY

# Its own process namespace too, so that nothing of the cluster can outlive the test.
ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]


@pytest.mark.timeout(300)
def test_ppo_on_the_manuals_cluster_learns_the_same_with_one_of_two_nodes_killed():
    pytest.importorskip("ray")
    if not shutil.which("ip") or subprocess.run([*ISOLATED, "true"], check=False).returncode:
        pytest.skip("needs `ip` and the right to make namespaces")

    # Ray keeps a token at home, and its sockets need a short path.
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        settings = {
            "HOME": home,
            "PATH": os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"])),
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            # The head would take 15 s to find that a node is dead.
            "RAY_health_check_initial_delay_ms": "0",
            "RAY_health_check_period_ms": "200",
        }
        finished = subprocess.run(
            [*ISOLATED, sys.executable, "-m", "tests.runtime.ray_scenario"],
            env={**os.environ, **settings, "PYTHONPATH": str(REPOSITORY)},
            capture_output=True,
            text=True,
            timeout=280,
            check=False,
        )

    assert "survived" in finished.stderr, finished.stderr
    assert "a Ray worker hung" in finished.stderr
