import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

import skill_nodes
from skill_nodes import options
from skill_nodes.nodes.process.environment import private_domain
from tests.support import REPOSITORY

DOCS = REPOSITORY / "docs"
TEMPLATE = REPOSITORY / "skill_nodes/cli/template"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(), re.M | re.S)


def test_the_tutorials_commands_work_as_written(tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    with (
        private_domain() as domain,
        subprocess.Popen(
            ["bash", "-e", "-c", "".join(blocks("tutorial.md", "sh"))],
            cwd=tmp_path,
            env={**os.environ, "PATH": path, "ROS_DOMAIN_ID": str(domain)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            process_group=0,
        ) as shell,
    ):
        try:
            said, _ = shell.communicate(timeout=170)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)

    assert shell.returncode == 0, said
    assert "success 30/30 (100%) at" in said
    assert "no worse" in said
    assert "reach" in (tmp_path / "drawer/report.html").read_text()
    assert "ran reach grip pull - opened: True" in said, said
    red, _, blue = np.moveaxis(np.asarray(Image.open(tmp_path / "drawer/wrist.png"), int), 2, 0)
    assert (red - blue > 120).sum() > 5, "the orange knob is out of view"


def test_the_manual_quotes_the_new_project_as_it_is():
    quoted = {
        "procedure.yaml": blocks("tutorial.md", "yaml")[0],
        "arm.yaml": blocks("guides/own_robot.md", "yaml")[0],
        "drawer.py.in": blocks("guides/own_robot.md", "python")[0].partition("\n")[2],
    }

    for name, text in quoted.items():
        assert text in (TEMPLATE / name).read_text()


def test_every_link_leads_to_a_file_and_a_heading_that_exist():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    for page in (*REPOSITORY.glob("*.md"), *DOCS.rglob("*.md"), *REPOSITORY.glob("models/*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")

    assert not broken


def test_every_public_name_exists_and_is_in_the_manual():
    listed = set(re.findall(r"`(\w+)`", (DOCS / "reference/python.md").read_text()))

    for package in (skill_nodes, options):
        assert {name for name in package.__all__ if hasattr(package, name)} == {*package.__all__}
        assert {*package.__all__} <= listed
