"""What the nodes bind and send, seen in a network namespace that has a way out."""

import json
import os
import subprocess
import sys

import pytest

from skill_nodes.errors import InputError
from skill_nodes.nodes.process.environment import NETWORK_VARIABLE, confine_to_localhost

# The link's other end is in the namespace too, and has no address. IPv6 would chatter by itself.
_LAB = """
echo 1 > /proc/sys/net/ipv6/conf/default/disable_ipv6 || true
ip link add lab type veth peer name far && ip address add 192.0.2.1/24 dev lab
for link in lo lab far; do ip link set $link up; done
ip route add default dev lab
exec "$@"
"""
_WATCH = """
import json, psutil, subprocess, sys, time
talker = psutil.Popen([sys.executable, "-m", "skill_nodes.nodes.sequencer"])
try:
    while talker.poll() is None and not talker.net_connections("udp"):
        time.sleep(0.05)
    time.sleep(0.5)
    hosts = {each.laddr.ip for each in talker.net_connections()}
    sent = psutil.net_io_counters(pernic=True)["lab"].packets_sent
    subprocess.run([sys.executable, "-c", sys.argv[1]], check=True, timeout=60)
finally:
    talker.kill()
print(json.dumps({"hosts": sorted(hosts), "sent": sent}))
"""
_PLAIN_CLIENT = """
import os, rclpy
from rcl_interfaces.srv import ListParameters
rclpy.init()
node = rclpy.create_node("outsider")
client = node.create_client(ListParameters, "sequencer/list_parameters")
client.wait_for_service()
answered = False
while not answered:  # The first answer may leave before the server has found this client.
    answer = client.call_async(ListParameters.Request())
    rclpy.spin_until_future_complete(node, answer, timeout_sec=1)
    answered = answer.done()
os._exit(0)
"""
_OPEN_PROFILE = """<dds xmlns="http://www.eprosima.com"><profiles>
<participant profile_name="own" is_default_profile="true"><rtps/></participant></profiles></dds>"""


def in_lab(code, *arguments, folder, **variables):
    if subprocess.run("unshare --net ip link", shell=True, capture_output=True).returncode:
        pytest.skip("network namespaces need iproute2 and root")
    return subprocess.run(
        ["unshare", "--net", "sh", "-ec", _LAB, "sh", sys.executable, "-c", code, *arguments],
        env={**os.environ, "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET", **variables},
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=120,
    )


def test_a_lone_node_in_a_sourced_ros_stays_on_loopback_and_answers_this_machine(tmp_path):
    for name in ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml"):
        (tmp_path / name).write_text(_OPEN_PROFILE)
    own = {"FASTRTPS_DEFAULT_PROFILES_FILE": name, "ROS_STATIC_PEERS": "192.0.2.9"}

    ended = in_lab(_WATCH, _PLAIN_CLIENT, folder=tmp_path, **own)

    assert ended.returncode == 0, ended.stderr
    assert json.loads(ended.stdout.splitlines()[-1]) == {"hosts": ["127.0.0.1"], "sent": 0}


def test_a_node_uses_the_network_when_asked_to(tmp_path):
    seen = json.loads(in_lab(_WATCH, "", folder=tmp_path, **{NETWORK_VARIABLE: "1"}).stdout)

    assert "0.0.0.0" in seen["hosts"]
    assert seen["sent"] > 0


def test_a_node_that_fast_dds_leaves_exposed_is_refused(tmp_path):
    after_a_plain_node = """
import rclpy
from skill_nodes.nodes.process.node import StackNode, run_node
rclpy.init(context=(context := rclpy.Context()))
plain = rclpy.create_node("plain", context=context)
run_node(lambda: StackNode("ours"))
"""
    ended = in_lab(after_a_plain_node, folder=tmp_path)

    assert ended.returncode == 2
    assert "Fast DDS ignored our profile" in ended.stderr


@pytest.mark.parametrize("middleware", ["rmw_cyclonedds_cpp", "rmw_zenoh_cpp"])
def test_a_middleware_that_cannot_be_confined_is_refused(middleware, monkeypatch):
    monkeypatch.setenv("RMW_IMPLEMENTATION", middleware)

    with pytest.raises(InputError, match=f"{middleware} cannot be kept.*--network"):
        confine_to_localhost()
