from tests.support import REPOSITORY, cli, cli_json, refusal
from tests.viewing.cases import write

TREE = """Procedure(o.Sequence([
    o.Retry(o.Timeout(skill("a", max_steps=9), 30), 3),
    o.If(o.Threshold("x", above=1, below=2),
         o.Concurrent([skill("b"), skill("c", group="right")], "any")),
    o.With({"speed": 2}, o.Repeat(skill("d"), 2)),
]), environment=Sliders)"""


def test_a_procedure_is_shown_as_a_tree(tmp_path):
    shown = cli("show", write(tmp_path, TREE)).out

    assert shown.splitlines() == [
        "sequence",
        "├─ retry          3 attempts",
        "│  └─ timeout     30 ticks",
        "│     └─ a        walk, learnable, 9 steps at most",
        "├─ if             x is between 1 and 2",
        "│  └─ concurrent  until any",
        "│     ├─ b        walk, learnable",
        "│     └─ c        walk, learnable",
        '└─ with           {"speed": 2}',
        "   └─ repeat      2 times",
        "      └─ d        walk, learnable",
    ]
    assert cli_json("show", "push")["phases"][3]["detail"].startswith("push.onnx")


def test_a_model_is_shown_with_its_spec_and_provenance(tmp_path):
    model = REPOSITORY / "models" / "push.onnx"
    rows = {
        line.split()[0]: line.split(None, 1)[-1] for line in cli("show", model).out.splitlines()
    }
    data = cli_json("show", model)

    assert (rows["robot"], rows["algo"]) == ("sawyer", data["provenance"]["algo"])
    assert rows["observations"].startswith("block [4]")
    assert data["spec"]["action"]["names"] == ["vx", "vy"]
    (tmp_path / "cut.ONNX").write_bytes(model.read_bytes()[:1000])
    assert "damaged" in refusal("show", tmp_path / "cut.ONNX")
