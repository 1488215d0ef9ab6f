from tests.support import cli_json


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def episodes(procedure, *words, count=3):
    return cli_json("run", procedure, "--runtime", "local", "--episodes", count, *words)["episodes"]


def successes(procedure, *words, count=3):
    return sum(episode["success"] for episode in episodes(procedure, *words, count=count))
