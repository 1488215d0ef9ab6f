import pytest

from tests.support import cli


@pytest.fixture
def project(tmp_path):
    """What `skill-nodes new` writes, in a folder whose name must stay text."""
    folder = tmp_path / "my cell's $HOME"
    assert cli("new", folder).status == 0
    return folder
