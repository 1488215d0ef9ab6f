"""The ROS 2 runtime: thin nodes around the ROS-free core, one process each."""

import sys

from skill_nodes.errors import InputError
from skill_nodes.nodes.process.launcher import report_crashes
from skill_nodes.nodes.process.middleware import require_middleware

# This is the only code that runs before every import of rclpy.
report_crashes()
try:
    require_middleware()
except InputError as error:
    if sys.argv[:1] != ["-m"]:
        raise
    # Python is still looking for the node to run, so no `main` can report it.
    print(f"error: {error}", file=sys.stderr)
    sys.exit(error.exit_status)
