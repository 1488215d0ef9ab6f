"""The `environment` of a procedure file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

from skill_nodes.errors import InputError
from skill_nodes.yaml_files.builder import import_named

Written: TypeAlias = str | Mapping[str, Mapping[str, Any]]
"""A Gymnasium ID or `module:function`, alone or as `name: settings`."""


@dataclass(frozen=True)
class _Registered:
    """Like a `partial`, but of the Gymnasium ID `func`, so that Gymnasium need not be imported."""

    func: str
    keywords: Mapping[str, Any]

    def __call__(self) -> Any:
        import gymnasium

        return gymnasium.make(self.func, **self.keywords)


def environment_from(written: Written) -> str | Callable[[], Any]:
    """A Gymnasium ID, or a function that makes the environment."""
    named = {written: {}} if isinstance(written, str) else written
    if len(named) != 1:
        raise InputError("name one environment, and indent its settings below it", ("environment",))
    ((name, settings),) = named.items()
    # `module:Name-v0` is Gymnasium's own way to name an environment that a module registers.
    if ":" in name and "-" not in name:
        function: Callable[..., Any] = import_named(name)
        return partial(function, **settings) if settings else function
    return _Registered(name, settings) if settings else name
