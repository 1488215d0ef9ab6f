"""The commands of the guide from a URDF to a running driver, as printed or with your own model."""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from skill_nodes.nodes.process.environment import private_domain

GUIDE = Path(__file__).parents[1] / "docs/guides/urdf_to_driver.md"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", type=Path, help="default: the guide's sample")
    model = parser.parse_args().model
    sample, *steps = re.findall(r"^```sh\n(.*?)^```", GUIDE.read_text(), re.M | re.S)
    start = f"MODEL={shlex.quote(str(model.resolve()))}\n" if model else sample
    script = "".join(["trap 'jobs -p | xargs -r kill' EXIT\n", start, *steps])
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    with tempfile.TemporaryDirectory() as folder, private_domain() as domain:
        variables = {**os.environ, "PATH": path, "ROS_DOMAIN_ID": str(domain)}
        ran = subprocess.run(["bash", "-ec", script], cwd=folder, env=variables, check=False)
    sys.exit(ran.returncode)


if __name__ == "__main__":
    main()
