import pytest

from skill_nodes.errors import InputError
from skill_nodes.files import overwriting, put_back, read_file, replacing, set_aside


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


def write(path, text, how=replacing):
    with how(path) as draft:
        draft.write_text(text)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def test_every_replaced_version_is_kept_once_and_named(tmp_path, capsys):
    for text in ("one", "two", "two", "one", "six"):
        write(tmp_path / "a.txt", text)

    assert contents(tmp_path) == {
        "a.txt": "six",
        "earlier/a-1/a.txt": "one",
        "earlier/a-2/a.txt": "two",
    }
    assert f"kept the earlier a.txt in {tmp_path}/earlier/a-2\n" in capsys.readouterr().err


def test_a_file_that_cannot_be_kept_is_not_replaced(tmp_path):
    write(tmp_path / "a.txt", "work")
    write(tmp_path / "earlier", "in the way")

    with pytest.raises(InputError, match=r"cannot keep the earlier a\.txt"):
        write(tmp_path / "a.txt", "new")

    assert contents(tmp_path) == {"a.txt": "work", "earlier": "in the way"}


def test_a_nodes_own_state_leaves_nothing_behind(tmp_path):
    for text in ("one", "two"):
        write(tmp_path / "state", text, overwriting)

    assert contents(tmp_path) == {"state": "two"}


def test_outputs_are_set_aside_together_and_can_be_put_back(tmp_path):
    write(tmp_path / "a.onnx", "model")
    write(tmp_path / "a.training" / "checkpoint", "hours")
    before = contents(tmp_path)

    kept = set_aside(tmp_path / "a.onnx", tmp_path / "a.training", tmp_path / "absent")

    assert contents(kept) == before
    assert {path.name for path in tmp_path.iterdir()} == {"a.onnx", "earlier"}
    put_back(kept)
    assert contents(tmp_path) == before
    assert not kept.parent.exists()
