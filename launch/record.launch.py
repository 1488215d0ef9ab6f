"""Records episodes in simulation, then ends."""

import os

from skill_nodes.nodes.launching.actions import LaunchedStack
from skill_nodes.nodes.launching.arguments import describe_launch
from skill_nodes.nodes.launching.serving import check_and_plan


def generate_launch_description():
    return describe_launch(
        start,
        # This file sends goals, so by default it uses names that no robot answers to.
        namespace=f"run_{os.getpid()}",
        record=None,
        episodes="100",
        seed="0",
        use="",
        override="",
        realtime="false",
    )


def start(arguments):
    seeds = arguments.seeds("episodes")
    plans = check_and_plan(arguments.job(realtime=arguments.flag("realtime")))
    return LaunchedStack(plans, arguments).run(seeds)
