import pytest

from skill_nodes.errors import InputError
from skill_nodes.files import read_file, replacing


def test_a_file_is_read_up_to_its_limit_and_refused_past_it(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(bytes(2048))
    assert read_file(path, 2048) == bytes(2048)

    with pytest.raises(InputError, match=r"the log .* larger than the limit of 1 KiB; cut it"):
        read_file(path, 1024, kind="log", fix="cut it")
    with pytest.raises(InputError, match="cannot read"):
        read_file(tmp_path, 1024)


def test_a_file_stays_until_its_replacement_is_whole(tmp_path):
    path = tmp_path / "new" / "file"
    with replacing(path) as draft:
        draft.write_text("first")

    with pytest.raises(InputError, match="cannot write"), replacing(path) as draft:
        draft.write_text("second")
        raise OSError

    assert [file.read_text() for file in path.parent.iterdir()] == ["first"]
