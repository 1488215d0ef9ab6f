"""Records a skill in simulation, clones it, and judges the clone on seeds it has not seen."""

import os
from dataclasses import replace

from skill_nodes.errors import InputError, require_extra
from skill_nodes.nodes.launching.actions import LaunchedStack, run_command
from skill_nodes.nodes.launching.arguments import describe_launch
from skill_nodes.nodes.launching.serving import check_and_plan, plan_job
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.recording.writer import require_unused


def generate_launch_description():
    return describe_launch(
        start,
        # This file sends goals, so by default it uses names that no robot answers to.
        namespace=f"run_{os.getpid()}",
        out=None,
        skill="align",
        episodes="100",
        evaluation_episodes="30",
        seed="0",
        updates="",
        override="",
    )


def start(arguments):
    job, out = arguments.job(realtime=False), arguments.path("out")
    skill = load_procedure(job.procedure).skill(arguments.text("skill"))
    if not skill.learnable:
        raise InputError(f"the skill {skill.name!r} is not recorded; give it `learnable: true`")
    bag, model = out / "bag", out / f"{skill.name}.onnx"
    require_unused(model)
    require_extra("train")
    seen = arguments.seeds("episodes")
    unseen = arguments.seeds("evaluation_episodes", after=seen)

    train = ["train", job.procedure, skill.name, "--algo=bc", f"--bags={bag}", f"--out={model}"]
    train += ["--set=evaluation_episodes=0"]  # The nodes judge it next.
    if job.robot:
        train += ["--robot", job.robot]
    train += [f"--override={name}={value}" for name, value in job.override.items()]
    if arguments.text("updates"):
        train += ["--updates", arguments.whole_number("updates", 0)]

    recording = LaunchedStack(check_and_plan(replace(job, record=bag)), arguments, "record")
    judging = LaunchedStack(plan_job(replace(job, use={skill.name: model})), arguments, "evaluate")
    return recording.run(seen, then=lambda: run_command(train, then=lambda: judging.run(unseen)))
