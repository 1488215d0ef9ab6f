import os
import shutil
import subprocess
import sys
import tempfile

import pytest

from tests.support import REPOSITORY

# Its own process namespace too, so that nothing of the cluster can outlive the test.
ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]


@pytest.mark.timeout(300)
def test_a_two_node_cluster_gives_the_same_results_with_one_node_killed():
    pytest.importorskip("ray")
    if not shutil.which("ip") or subprocess.run([*ISOLATED, "true"], check=False).returncode:
        pytest.skip("needs `ip` and the right to make namespaces")

    # Ray keeps a token at home, and its sockets need a short path.
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        settings = {"HOME": home, "RAY_TMPDIR": home, "RAY_USAGE_STATS_ENABLED": "0"}
        finished = subprocess.run(
            [*ISOLATED, sys.executable, "-m", "tests.runtime.ray_scenario"],
            env={**os.environ, **settings, "PYTHONPATH": str(REPOSITORY)},
            capture_output=True,
            text=True,
            timeout=280,
            check=False,
        )

    assert "survived" in finished.stderr, finished.stderr
    assert "lost a worker" in finished.stderr
