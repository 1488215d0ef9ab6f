"""The text of a profile, with a comment on each guess."""

import io
import sys
import textwrap
from collections.abc import Mapping

import numpy as np
from ruamel.yaml import YAML

_WIDTH = 100
_DECIMALS = 4


class Sheet:
    """YAML that is written key by key.

    Attributes:
        guesses: Each stands in `text` too, after `# GUESS:`.
    """

    def __init__(self) -> None:
        self.guesses: list[str] = []
        self._lines: list[str] = []

    @property
    def text(self) -> str:
        return "\n".join(self._lines) + "\n"

    def comment(self, words: str) -> None:
        self._lines += [f"# {line}" for line in textwrap.wrap(words, _WIDTH - 2)]

    def add(self, key: str, value: object, *guesses: str) -> None:
        for guess in guesses:
            self.guesses.append(f"{key}: {guess}")
            self.comment(f"GUESS: {guess}")
        line = f"{key}: {_flow(value)}"
        if isinstance(value, Mapping) and len(line) > _WIDTH:
            self._lines += [f"{key}:", *(f"  {name}: {_flow(it)}" for name, it in value.items())]
        else:
            self._lines.append(line)


def _flow(value: object) -> str:
    """On one line. A model's names stay text, whatever they hold."""
    yaml, text = YAML(), io.StringIO()
    yaml.default_flow_style, yaml.width = True, sys.maxsize
    yaml.dump({"key": _rounded(value)}, text)  # Alone, a scalar would get a document's end.
    return text.getvalue().strip().removeprefix("{key: ").removesuffix("}")


def _rounded(value: object) -> object:
    if isinstance(value, Mapping):
        return {key: _rounded(each) for key, each in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_rounded(each) for each in value]
    if isinstance(value, float):
        number = round(float(value), _DECIMALS)
        return int(number) if number.is_integer() else number
    return value
