import os
import subprocess
import sys

from skill_nodes.nodes.launching.graph import plan_nodes
from skill_nodes.nodes.launching.stack import NodeStack
from skill_nodes.nodes.process.environment import private_domain
from tests.support import REPOSITORY


def test_a_behaviour_tree_runs_a_learned_skill_with_no_sequencer(align_model):
    plans = plan_nodes("pick_place", use={"align": align_model})
    plans = [plan for plan in plans if plan.name in ("bridge", "skill_align")]

    with private_domain() as domain, NodeStack(plans, domain):
        tree = subprocess.run(
            [sys.executable, REPOSITORY / "examples/skill_in_a_tree.py", "align"],
            env={**os.environ, "ROS_DOMAIN_ID": str(domain)},
            capture_output=True,
            text=True,
            timeout=120,
        )

    assert tree.returncode == 0, tree.stdout + tree.stderr
    assert "done (align.onnx)" in tree.stdout
