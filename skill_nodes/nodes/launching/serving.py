"""What `serve` and the launch files do before they start a node, and say once all are up."""

import socket
from collections.abc import Sequence
from pathlib import Path

from skill_nodes.errors import InputError, require_extra
from skill_nodes.evaluation.replay import Replay
from skill_nodes.nodes.hardware import require_driver_types
from skill_nodes.nodes.launching.graph import NodePlan, OnHardware, plan_nodes
from skill_nodes.nodes.process.environment import reserve
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.recording.writer import require_unused
from skill_nodes.robots.hardware import load_hardware
from skill_nodes.robots.hardware.plausibility import require_drivable
from skill_nodes.runtime.job import Job

_MAX_REPLAY_LENGTH = 30_000
"""It travels on a command line, where quoting may double it and a word holds 128 KiB."""


def plan_job(
    job: Job, hardware: OnHardware | None = None, file: str | Path | None = None
) -> list[NodePlan]:
    """`plan_nodes` for `job`."""
    replay = ""
    if job.record and not hardware:
        replay = Replay.of(job, load_procedure(job.procedure, override=job.override)).text()
    return plan_nodes(
        job.procedure,
        job.robot,
        use=job.use,
        record=job.record,
        realtime=job.realtime,
        hardware=hardware,
        transitions=job.transitions,
        view=job.view,
        override=job.override,
        replay=replay if len(replay) <= _MAX_REPLAY_LENGTH else "",
        file=file,
        live_calls=job.live_calls,
    )


def check_and_plan(job: Job, hardware: OnHardware | None = None) -> list[NodePlan]:
    """The nodes for `job`, after finding every mistake that can be found without them."""
    if hardware is None:
        job.check().close()
    else:
        if job.view:
            raise InputError("the live page shows a simulation, not a real arm; leave it out")
        if job.override:
            raise InputError("an override changes a simulation, not a real arm; leave it out")
        if job.live_calls:
            raise InputError("live calls are for a simulation; hardware has them, a dry run never")
        procedure = job.load()
        if procedure.environment:
            raise InputError("this procedure runs in an environment, so it cannot run on hardware")
        robot = job.robot if hardware.profile else job.robot or procedure.robot
        arm = load_hardware(robot, hardware.profile)
        require_drivable(arm)
        if job.record and hardware.dry_run:
            raise InputError(
                "a dry run executes nothing, so it has nothing to record; leave one out"
            )
        if job.record:
            procedure.learnable_skills()
            require_unused(job.record)
        if not arm.awaited_description:  # Otherwise the nodes check, once the driver has told.
            procedure.prepare(arm.world_spec(), real=True, calls=not hardware.dry_run)
            procedure.require_runnable()
    require_extra("ros")
    if hardware:
        require_driver_types()
    return plan_job(job, hardware)


def clock_remappings(plans: Sequence[NodePlan], namespace: str) -> list[str]:
    """Two simulations cannot share one /clock. Hardware listens to the one that there is."""
    simulated = any(plan.executable == "sim_bridge" for plan in plans)
    return ["/clock:=clock"] if simulated and namespace.strip("/") else []


def reserve_names(domain: int, namespace: str, remedy: str) -> socket.socket:
    """A lock that keeps a second stack on this machine from answering the same goals."""
    lock = reserve(f"serve/{domain}/{namespace.strip('/')}")
    if lock is None:
        raise InputError(f"another `serve` or launch uses these names; give this one {remedy}")
    return lock


def ready_text(plans: Sequence[NodePlan], domain: int, namespace: str) -> str:
    prefix = f"/{namespace.strip('/')}".rstrip("/")
    skills = [name for plan in plans for name in plan.skills]
    lines = [
        f"Ready in ROS domain {domain}. Ctrl-C stops. Actions:",
        f"  {prefix}/sequencer/run  skill_interfaces/action/RunProcedure",
        *(f"  {prefix}/skills/{name}/run  skill_interfaces/action/RunSkill" for name in skills),
    ]
    return "\n".join(lines)
