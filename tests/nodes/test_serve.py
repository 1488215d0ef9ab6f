import os
import signal

from skill_nodes.nodes.process.environment import private_domain
from tests.support import spawn


def test_serve_lists_its_actions_refuses_a_twin_and_stops_cleanly():
    with private_domain() as domain:
        environment = {**os.environ, "ROS_DOMAIN_ID": str(domain)}
        process = spawn("serve", "pick_place", "--robot", "jaco", env=environment)
        try:
            banner = [process.stderr.readline() for _ in range(6)]
            twin = spawn("serve", "pick_place", "--robot", "jaco", env=environment)
            _, refused = twin.communicate(timeout=60)
            process.send_signal(signal.SIGINT)
            process.communicate(timeout=30)
        finally:
            process.kill()

    assert "/skills/align/run" in "".join(banner)
    assert (twin.returncode, process.returncode) == (2, 130)
    assert "--namespace" in refused
