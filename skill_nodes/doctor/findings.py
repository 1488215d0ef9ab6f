"""What a check has to say."""

from dataclasses import dataclass
from typing import Literal

from skill_nodes.errors import SkillNodesError

Status = Literal["ok", "warning", "error"]


@dataclass(frozen=True)
class Finding:
    """An error stops what was asked about from working. All but `ok` come with a `fix`."""

    status: Status
    check: str
    text: str
    fix: str | None = None


def ok(check: str, text: str) -> Finding:
    return Finding("ok", check, text)


def warning(check: str, text: str, fix: str) -> Finding:
    return Finding("warning", check, text, fix)


def error(check: str, text: str, fix: str) -> Finding:
    return Finding("error", check, text, fix)


def caught(check: str, raised: SkillNodesError, fix: str, status: Status = "error") -> Finding:
    """Our errors give their fix after a semicolon; `fix` is for those that do not."""
    text, _, own_fix = str(raised).partition("; ")
    return Finding(status, check, text, own_fix or fix)
