"""PDDL's nested lists, in lower case, each part with the place where it stands."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from skill_nodes.errors import InputError
from skill_nodes.files import read_file

MAX_BYTES = 2 * 1024 * 1024
MAX_DEPTH = 64
# Some competition files leave out the space in `(at?x)` and in `?x -block`.
_TOKEN = re.compile(r"[()]|-|\??[^\s()?]+|\?")


@dataclass(slots=True)
class Form:
    """A `word`, or else a list of `parts`."""

    path: Path
    line: int
    word: str = ""
    parts: list["Form"] = field(default_factory=list)

    def __str__(self) -> str:
        return self.word or f"({self.head}{' ...' * (len(self.parts) > bool(self.head))})"

    @property
    def head(self) -> str:
        """The word that a list begins with, if any."""
        return self.parts[0].word if self.parts else ""

    def error(self, message: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {message}")

    def as_word(self, meaning: str) -> str:
        if not self.word:
            raise self.error(f"expected {meaning}, not {self}; check the parentheses")
        return self.word

    def as_list(self, meaning: str) -> list["Form"]:
        if self.word:
            raise self.error(f"expected {meaning} in parentheses, not {self.word!r}")
        return self.parts


def read_form(path: Path) -> Form:
    """The one `(define ...)` that the file holds."""
    top = Form(path, 1)
    open_lists = [top]
    for number, line in enumerate(_lines(path), 1):
        for token in _TOKEN.findall(line.partition(";")[0].lower()):
            form = Form(path, number)
            if token == ")":
                if open_lists.pop() is top:
                    _only_define(top)  # It knows better where the definition ended too early.
                    raise form.error("this ')' closes nothing; remove it or an earlier one")
                continue
            open_lists[-1].parts.append(form)
            if token != "(":
                form.word = token
                continue
            open_lists.append(form)
            if len(open_lists) > MAX_DEPTH:
                raise form.error(f"nested deeper than {MAX_DEPTH} levels")
    if len(open_lists) > 1:
        culprit = _unclosed(open_lists[-1])
        raise culprit.error(f"{culprit} is never closed; add a ')'")
    return _only_define(top)


def _only_define(top: Form) -> Form:
    # The files of 1998 begin with a line of Lisp.
    forms = [form for form in top.parts if form.head != "in-package"]
    if not forms or forms[0].head != "define":
        raise (forms or [top])[0].error("a PDDL file must begin with (define")
    if len(forms) > 1:
        raise forms[1].error(
            f"{forms[1]} stands after the end of (define; is there a ')' too many?"
        )
    return forms[0]


def _unclosed(form: Form) -> Form:
    """A list that lacks its `)` takes the next one's, so look for what it has swallowed."""
    for inner in form.parts:
        keywords = (part.head or part.word for part in inner.parts[1:])
        is_action = inner.head == ":action"
        sections = any(part.head.startswith(":") for part in inner.parts)
        fields = not inner.head.startswith(":") and any(word[:1] == ":" for word in keywords)
        if sections or fields or (is_action and _unclosed(inner) is not inner):
            return _unclosed(inner)
    return form


def _lines(path: Path) -> list[str]:
    content = read_file(path, MAX_BYTES).removeprefix(codecs.BOM_UTF8)
    if b"\0" not in content:
        with suppress(UnicodeDecodeError):
            return [line.decode() for line in content.splitlines()]
    raise InputError(f"{path} is not plain text, or has another encoding; save it as UTF-8")
