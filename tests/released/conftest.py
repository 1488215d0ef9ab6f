import shutil
from pathlib import Path

import pytest

FILES = Path(__file__).with_name("files")


@pytest.fixture
def copied(tmp_path, monkeypatch):
    """Works in a copy of the files, with the trainings unpacked."""
    shutil.copytree(FILES, tmp_path, dirs_exist_ok=True)
    shutil.unpack_archive(FILES / "training.tar.xz", tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
