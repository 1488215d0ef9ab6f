"""The ROS 2 runtime: thin nodes around the ROS-free core, one process each."""

import gc
import sys

from skill_nodes.errors import InputError
from skill_nodes.nodes.process.launcher import report_crashes
from skill_nodes.nodes.process.middleware import require_middleware

# This is the only code that runs before every import of rclpy.
report_crashes()
if sys.argv[:1] == ["-m"] and any(word.startswith(f"{__name__}.") for word in sys.orig_argv):
    gc.disable()  # Until `run_node`. Imports leave little garbage, and looking for it slows them.
try:
    require_middleware()
except InputError as error:
    if sys.argv[:1] != ["-m"]:
        raise
    # Python is still looking for the node to run, so no `main` can report it.
    print(f"error: {error}", file=sys.stderr)
    sys.exit(error.exit_status)
