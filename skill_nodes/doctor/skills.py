"""Checks a procedure, and models for its skills, against a robot."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path

import numpy as np

from skill_nodes.doctor.arm import check_arm
from skill_nodes.doctor.findings import Finding, caught, error, ok, warning
from skill_nodes.errors import InputError, SkillNodesError, describe, require_extra
from skill_nodes.options import Skill
from skill_nodes.options.spec import WorldSpec
from skill_nodes.options.teacher import TEACHER
from skill_nodes.policies.declared_model import require_runnable
from skill_nodes.policies.onnx_file import OnnxOption
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.robots.hardware import Hardware, load_hardware

_TRIALS = 21


def check_skills(
    procedure: Procedure, robot: str | None, hardware: Hardware | None, use: Mapping[str, Path]
) -> Iterator[Finding]:
    """Against `hardware` or, without it, against the simulation."""
    try:
        if hardware and procedure.environment:
            raise InputError("it runs in an environment, not on an arm; leave out --hardware")
        world = hardware.world_spec() if hardware else _simulated(procedure, robot)
        procedure.prepare(world, real=hardware is not None)
        for name, skill in procedure.skills.items():
            if name not in use:
                require_runnable(skill)
    except SkillNodesError as raised:
        finding = caught("procedure", raised, "correct the procedure")
        if hardware and "unknown observation" in finding.text:
            fix = (
                "add it to the hardware profile's `objects` or `sensors`, or correct the procedure"
            )
            finding = error("procedure", finding.text, fix)
        yield finding
        return
    yield ok("procedure", f"{', '.join(procedure.skills)} fit the {world.robot}")
    if world.sensors:
        yield ok("sensors", "; ".join(_described(name, world) for name in world.sensors))
    if not procedure.environment:
        yield from check_arm(procedure, robot, hardware)
    for name, path in use.items():
        try:
            skill = procedure.skill(name)
            if str(path) == TEACHER:
                skill.use(skill.teaching())
                yield ok(f"model {name}", "its teacher fits")
            else:
                yield _check_model(skill, OnnxOption(path))
        except SkillNodesError as raised:
            yield caught(
                f"model {name}", raised, "give the path of a file from `skill-nodes train`"
            )


def _simulated(procedure: Procedure, robot: str | None) -> WorldSpec:
    try:
        require_extra("sim")
    except InputError:
        if procedure.environment:
            raise
        # A robot's own computer has no simulator.
        hardware = load_hardware(robot or procedure.robot)
        built_in = hardware.profile.built_in_types(procedure.requested_sensors())
        return hardware.world_spec().with_sensors(procedure.sensors() | built_in)
    with closing(procedure.make_world(robot)) as world:
        if world.spec.sensors:
            world.reset(0)  # It reads each of them.
        return world.spec


def _described(name: str, world: WorldSpec) -> str:
    kind = world.types[name]
    units = " and ".join(dict.fromkeys(filter(None, kind.units)))
    return f"{name}, {kind}{f' in {units}' * bool(units)} at {kind.rate or world.rate:g} Hz"


def _check_model(skill: Skill, model: OnnxOption) -> Finding:
    skill.use(model)
    check = f"model {skill.name}"
    seconds = []
    for _ in range(_TRIALS):
        started = time.perf_counter()
        try:
            outputs = model.run_blank()
        except Exception as raised:  # onnxruntime's errors share no narrower base.
            return error(check, f"{model.path} does not run: {describe(raised)}", "train it again")
        seconds.append(time.perf_counter() - started)
    if not all(np.isfinite(output).all() for output in outputs):
        return error(check, f"{model.path} gives NaN or infinity", "train it again")
    latency, period = 1000 * np.median(seconds), 1000 / skill.spec.rate
    text = f"{model.path} fits, and answers in {latency:.2g} ms of a {period:g} ms tick"
    if latency > period / 2:
        return warning(check, text, "train a smaller network, or one with a longer --horizon")
    return ok(check, text)
