"""The bridge's end of an admittance_controller, against plain rclpy in this process."""

import math
from types import SimpleNamespace

import pytest
from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter_service import ParameterService

from skill_nodes.nodes.hardware.admittance_link import AdmittanceLink, parameters_for
from skill_nodes.nodes.hardware.manager import ControllerManager
from skill_nodes.options.compliant import Gains
from skill_nodes.robots.hardware.sections import AdmittanceController
from tests.hardware.test_driver_messages import client, repeat_until  # noqa: F401
from tests.touch.support import feeling_cell

GAINS = Gains([1e3, 2e3, 3e3, 20.0, 30.0, 40.0], [5e2, 1e3, 4e3, 5.0, 6.0, 7.0], [15.0] * 6, True)
UPDATES = "enable_parameter_update_without_reactivation"


@pytest.fixture
def linked(client):  # noqa: F811
    """The client's own node stands for the controller."""
    node, manager = client.node, ControllerManager(client.node, "")
    ParameterService(node)
    for name, value in {"control.frame.id": "hand", UPDATES: True, **parameters_for(GAINS)}.items():
        node.declare_parameter(name, value)
    section = AdmittanceController(name=node.get_fully_qualified_name(), frame="tool")
    link = AdmittanceLink(node, feeling_cell(admittance_controller=section), manager)

    def until(ready):
        repeat_until(client, link.poll, ready)

    return SimpleNamespace(node=node, manager=manager, link=link, until=until)


def test_the_ratios_give_the_dampings_by_the_formula_of_the_controller():
    given = parameters_for(GAINS)
    columns = (given[f"admittance.{name}"] for name in ("damping_ratio", "mass", "stiffness"))

    dampings = [2 * ratio * math.sqrt(m * k) for ratio, m, k in zip(*columns, strict=True)]

    assert dampings == pytest.approx(GAINS.damping)


def test_gains_count_once_taken_and_a_refusal_is_named(linked):
    link, stiffer = linked.link, GAINS._replace(stiffness=[5e3] * 6)
    linked.until(lambda: link.problem() is None)

    assert not link.comply(stiffer)
    linked.until(lambda: link.comply(stiffer))
    assert list(linked.node.get_parameter("admittance.stiffness").value) == [5e3] * 6

    linked.node.add_on_set_parameters_callback(lambda _: SetParametersResult(reason="no"))
    linked.until(lambda: not link.comply(GAINS) and "refused the gains: no" in str(link.problem()))

    name = linked.node.get_name()
    linked.manager.controllers = {name: SimpleNamespace(state="active", is_chained=False)}
    assert "is not chained" in link.problem()


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [("control.frame.id", "base", "does not fit"), (UPDATES, False, "would ignore new gains")],
)
def test_a_controller_that_is_set_up_otherwise_is_named(linked, name, value, complaint):
    linked.node.undeclare_parameter(name)
    linked.node.declare_parameter(name, value)

    linked.until(lambda: "has not answered" not in linked.link.problem())

    assert complaint in linked.link.problem()
