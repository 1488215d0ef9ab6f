"""How much disk the dependencies take, and how much each extra adds, as installed here."""

import tomllib
from collections.abc import Iterable
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


def needed(requirements: Iterable[str]) -> set[str]:
    """Their distributions, and all that those need."""
    seen: set[tuple[str, str]] = set()
    unseen = [(text, "") for text in requirements]
    while unseen:
        text, asked_by = unseen.pop()
        wanted = Requirement(text)
        if wanted.marker and not wanted.marker.evaluate({"extra": asked_by}):
            continue
        name = canonicalize_name(wanted.name)
        for extra in ("", *wanted.extras):
            if (name, extra) not in seen:
                seen.add((name, extra))
                unseen += [(each, extra) for each in distribution(name).requires or ()]
    return {name for name, _ in seen}


def megabytes(names: Iterable[str]) -> float:
    files = {Path(file.locate()) for name in names for file in distribution(name).files or ()}
    return sum(file.stat().st_blocks for file in files if file.exists()) * 512 / 1e6


def main() -> None:
    pyproject = Path(__file__).parents[1] / "pyproject.toml"
    project = tomllib.loads(pyproject.read_text())["project"]
    base = needed(project["dependencies"])
    print(f"none: {megabytes(base):.0f} MB")
    for extra, requirements in project["optional-dependencies"].items():
        try:
            print(f"{extra}: {megabytes(needed(requirements) - base):.0f} MB more")
        except PackageNotFoundError as error:
            print(f"{extra}: {error.name} is not installed")


if __name__ == "__main__":
    main()
