"""Checks that a model can serve a skill, here or in a process of its own."""

import os
import pickle
import subprocess
import sys
import time
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from skill_nodes.errors import InputError, describe
from skill_nodes.options.chunks import Chunked, Chunking
from skill_nodes.options.spec import SkillSpec
from skill_nodes.policies.onnx_file import OnnxOption

_LONGEST_CHECK = 120.0
_NICENESS = 10


def load_checked(path: Path, spec: SkillSpec, chunks: Chunking) -> OnnxOption:
    """The model at `path`, once it has proved to fit `spec` and has run."""
    path = path.expanduser()
    if not path.is_file():  # Reading a pipe or a device could block for ever.
        raise InputError(f"there is no model file {path.absolute()}")
    option = OnnxOption(path)
    Chunked(option, chunks).prepare(spec)
    if not all(np.isfinite(output).all() for output in option.run_blank()):
        raise InputError(f"{path} gives NaN or infinity; train it again")
    return option


class ModelCheck:
    """`load_checked` in another process, which leaves a copy of what it checked.

    What the two exchange is pickled by themselves, into files that have no name.
    """

    def __init__(self, path: Path, spec: SkillSpec, chunks: Chunking) -> None:
        self._path = path
        self._give_up = time.monotonic() + _LONGEST_CHECK
        self._answer = TemporaryFile()  # noqa: SIM115 - It holds the model until that is needed.
        with TemporaryFile() as question:
            pickle.dump((path, spec, chunks), question)
            question.seek(0)
            command = [sys.executable, "-P", "-m", __name__]
            self._process = subprocess.Popen(command, stdin=question, stdout=self._answer)

    def poll(self) -> bool:
        """Whether the check is over."""
        if time.monotonic() > self._give_up:
            self._process.kill()
        return self._process.poll() is not None

    def require_passed(self) -> None:
        self._answer.seek(0)
        if self._process.returncode == InputError.exit_status:
            raise InputError(self._answer.read().decode())
        if status := self._process.returncode:
            raise InputError(f"the check of {self._path} crashed or hung (status {status})")

    @cached_property
    def option(self) -> OnnxOption:
        """The model that passed, whatever has become of its file. This takes as long as loading."""
        self._answer.seek(0)
        option: OnnxOption = pickle.load(self._answer)
        self._answer.close()
        return option


def main() -> None:
    os.nice(_NICENESS)
    try:
        option = load_checked(*pickle.load(sys.stdin.buffer))
    except Exception as error:  # onnxruntime may raise anything.
        sys.stdout.buffer.write(describe(error).encode(errors="replace"))
        sys.exit(InputError.exit_status)
    pickle.dump(option, sys.stdout.buffer)


if __name__ == "__main__":
    main()
