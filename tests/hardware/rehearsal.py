"""Starts a procedure's nodes on the hardware bridge."""

from contextlib import contextmanager

from skill_nodes.nodes.launching.client import StackClient
from skill_nodes.nodes.launching.graph import NodePlan, OnHardware, plan_nodes
from skill_nodes.nodes.launching.stack import NodeStack
from skill_nodes.nodes.process.environment import confine_to_localhost, private_domain


@contextmanager
def rehearsal(job, hardware=None, driver=None, **flaws):
    """A client of the nodes of `job`, with the stand-in as their driver.

    `driver` is a hardware profile for the stand-in, if that differs from the bridge's.
    """
    confine_to_localhost()
    arm = OnHardware(hardware)
    plans = plan_nodes(job.procedure, job.robot, use=job.use, record=job.record, hardware=arm)
    cell = {name: plans[0].parameters[name] for name in ("procedure", "robot", "hardware")}
    cell |= {"hardware": str(driver)} if driver else {}
    plans.append(NodePlan("stand_in_driver", "stand_in", {**cell, **flaws}))
    with (
        private_domain() as domain,
        NodeStack(plans, domain) as stack,
        StackClient(stack) as client,
    ):
        yield client
