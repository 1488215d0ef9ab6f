"""Checks a typed config against its own annotations, and fills one from text."""

import dataclasses
import math
import typing
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import torch
from msgspec import Meta

from skill_nodes.errors import InputError, choose

Config = TypeVar("Config")
Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Share = Annotated[float, Meta(ge=0, le=1)]
Rate = Annotated[float, Meta(gt=0)]
Weight = Annotated[float, Meta(ge=0)]
Horizon = Annotated[int, Meta(ge=1, le=1000)]
BatchSize = Annotated[int, Meta(ge=2, le=65536)]
Widths = Annotated[
    tuple[Annotated[int, Meta(ge=1, le=4096)], ...], Meta(min_length=1, max_length=8)
]
_CASED = ("wandb", "critic_observes", "encoder", "observes")


@dataclasses.dataclass(frozen=True)
class Derived:
    """Stands in a config for a value that depends on the skill, until `config.resolve`."""

    rule: Callable[[Any, Any], Any]


def check(config: Any) -> None:
    """Stop unless every field of the dataclass `config` is within its annotation."""
    for name, hint in _hints(type(config)).items():
        if not isinstance(value := getattr(config, name), Derived):
            _convert(name, value, hint, strict=True)


def setting_name(typed: str) -> str:
    return typed.strip().lower().replace("-", "_")


def merged(flags: Mapping[str, str], settings: Mapping[str, str]) -> dict[str, str]:
    """The texts of `flags` and of `--set`, by name. Neither may overrule the other."""
    texts = {setting_name(name): text for name, text in settings.items()}
    for name, text in flags.items():
        if texts.setdefault(name, text).strip().lower() != text.lower():
            raise InputError(f"--{name} is {text}, but --set makes it {texts[name]}; give only one")
    return texts


def from_text(
    kind: type[Config], texts: Mapping[str, str], defaults: Mapping[str, Any] | None = None
) -> Config:
    """The dataclass `kind` with settings as users type them, such as `hidden=64,64`.

    Args:
        defaults: Values to take in place of its own, where `texts` gives none.
    """
    hints = _hints(kind)
    values = {name: value for name, value in (defaults or {}).items() if name in hints}
    for key, text in texts.items():
        name = choose("setting", setting_name(key), hints)
        hint, word = hints[name], text.strip().lower()
        if _asks_for_default(word, hint, getattr(kind, name, "")):
            values.pop(name, None)
            continue
        if typing.get_origin(hint) is Literal:
            word = choose(name, word, typing.get_args(hint))
        if hint is Widths:
            parts = [part.strip() for part in word.strip("[]()").split(",")]
            values[name] = _convert(name, parts, hint, strict=False)
        else:
            values[name] = _convert(name, text if name in _CASED else word, hint, strict=False)
    return kind(**values)


def use_device(name: str) -> torch.device:
    """Set torch up for training on the device `name`."""
    try:
        device = torch.device(name)
        torch.ones(1, device=device).item()
    except Exception as error:  # Each backend fails in a way of its own.
        raise InputError(f"torch cannot use the device {name!r} here; try --device cpu") from error
    # At these sizes a second thread gains nothing, and one thread gives repeatable results.
    torch.set_num_threads(1)
    return device


def _asks_for_default(word: str, hint: Any, default: object) -> bool:
    """`auto` leaves a setting to its rule. So does `null`, unless None is one of its values."""
    words = ("auto",) if type(None) in typing.get_args(hint) else ("auto", "null")
    return word in words and (default is None or isinstance(default, Derived))


def _hints(kind: Any) -> dict[str, Any]:
    return {field.name: field.type for field in dataclasses.fields(kind)}


def _convert(name: str, value: Any, hint: Any, strict: bool) -> Any:
    try:
        converted = msgspec.convert(value, hint, strict=strict)
    except msgspec.ValidationError as error:
        problem = str(error).replace("`", "").lower()
        raise InputError(f"the setting {name} cannot be {value!r}: {problem}") from error
    if isinstance(converted, float) and not math.isfinite(converted):
        raise InputError(f"the setting {name} must be a finite number, not {value!r}")
    return converted
