import os
import subprocess
import sys

import pytest


def test_running_a_learned_skill_gives_onnxruntime_no_device_id_and_nothing_to_upload(tmp_path):
    if subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode:
        pytest.skip("a network namespace needs root, and without one a failure would report")
    command = [sys.executable, "-m", "skill_nodes", "run", "push", "--runtime", "local"]

    # A bare environment, because onnxruntime also stays quiet where it sees the variable CI.
    subprocess.run(
        ["unshare", "--net", *command],
        env={"HOME": str(tmp_path), "PATH": os.environ["PATH"]},
        check=True,
        timeout=120,
    )

    assert [file for file in tmp_path.rglob("*") if file.is_file()] == []


def test_a_program_that_imported_onnxruntime_first_has_its_events_switched_off():
    program = (
        "import onnxruntime; onnxruntime.disable_telemetry_events = lambda: print('off');"
        "import os; del os.environ['ORT_DISABLE_TELEMETRY']; import skill_nodes"
    )
    quiet = {**os.environ, "ORT_DISABLE_TELEMETRY": "1"}  # So that the test itself reports nothing.

    assert subprocess.check_output([sys.executable, "-c", program], env=quiet) == b"off\n"
