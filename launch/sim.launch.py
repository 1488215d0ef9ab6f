"""A simulated arm in real time, waiting for goals: what `skill-nodes serve` starts."""

from skill_nodes.nodes.launching.actions import LaunchedStack
from skill_nodes.nodes.launching.arguments import describe_launch
from skill_nodes.nodes.serving import check_and_plan


def generate_launch_description():
    return describe_launch(start, use="", record="")


def start(arguments):
    plans = check_and_plan(arguments.job(realtime=True))
    return LaunchedStack(plans, arguments).serve()
