"""A simulated arm in real time, waiting for goals: what `skill-nodes serve` starts."""

from dataclasses import replace

from skill_nodes.nodes.launching.actions import LaunchedStack
from skill_nodes.nodes.launching.arguments import describe_launch
from skill_nodes.nodes.launching.serving import check_and_plan


def generate_launch_description():
    return describe_launch(
        start, use="", override="", record="", view="false", port="8080", live_calls="false"
    )


def start(arguments):
    job = arguments.job(realtime=True)
    job = replace(job, view=arguments.view(), live_calls=arguments.flag("live_calls"))
    plans = check_and_plan(job)
    return LaunchedStack(plans, arguments).serve()
