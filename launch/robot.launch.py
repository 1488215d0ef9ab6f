"""A real arm, waiting for goals. Its driver and its controllers are started elsewhere."""

from skill_nodes.nodes.launching.actions import LaunchedStack
from skill_nodes.nodes.launching.arguments import describe_launch
from skill_nodes.nodes.launching.graph import OnHardware
from skill_nodes.nodes.launching.serving import check_and_plan


def generate_launch_description():
    return describe_launch(
        start, use="", record="", hardware="", dry_run="false", speed_scale="1.0"
    )


def start(arguments):
    hardware = OnHardware(
        arguments.path("hardware"), arguments.flag("dry_run"), arguments.number("speed_scale")
    )
    plans = check_and_plan(arguments.job(realtime=True), hardware)
    return LaunchedStack(plans, arguments).serve()
