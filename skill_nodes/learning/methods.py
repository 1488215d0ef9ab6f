"""The methods of `train`, and which of them takes which setting."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields
from typing import Any

from skill_nodes.errors import InputError, choose
from skill_nodes.learning.classifier.config import ClassifierConfig
from skill_nodes.learning.cloning.config import CloningConfig
from skill_nodes.learning.common.config import TrainingConfig
from skill_nodes.learning.common.settings import from_text, setting_name
from skill_nodes.learning.dagger.config import DaggerConfig
from skill_nodes.learning.reinforcement.config import (
    DdpgConfig,
    DqnConfig,
    IqlConfig,
    OffPolicyConfig,
    PpoConfig,
    ReinforcementConfig,
    SacConfig,
    Td3Config,
)

CONFIGS: dict[str, type[TrainingConfig]] = {
    kind.algo: kind
    for kind in (
        *(CloningConfig, DaggerConfig, IqlConfig),
        *(SacConfig, Td3Config, DdpgConfig, DqnConfig, PpoConfig),
        ClassifierConfig,
    )
}
_TAKERS: dict[str, tuple[type[TrainingConfig], ...]] = {
    "start-from": (ReinforcementConfig,),
    "teacher": (DaggerConfig,),
    "workers": (DaggerConfig, ReinforcementConfig),
    "ray": (DaggerConfig, ReinforcementConfig),
}
_NOTHING = {"steps": "0", "hindsight": "none"}
"""Values that ask for none of a thing, which a method that lacks the setting can grant."""


def make_config(
    texts: Mapping[str, str], stored: Mapping[str, Any], flags: Collection[str] = ()
) -> TrainingConfig:
    """The config of the method that `algo` names, from settings as users type them.

    Args:
        stored: The settings of a run that is resumed, for those that `texts` lacks.
        flags: Those of `texts` that were given as flags.
    """
    given = {setting_name(key): text for key, text in texts.items()}
    algo = choose("algo", given.setdefault("algo", stored.get("algo", "bc")).strip(), CONFIGS)
    own = _names(CONFIGS[algo])
    for name in [name for name in given if name not in own]:
        if given[name].strip().lower() == _NOTHING.get(name):
            del given[name]
        elif takers := [other for other, kind in CONFIGS.items() if name in _names(kind)]:
            refusal = _unfit(f"--{name}" if name in flags else f"the setting {name}", algo, takers)
            raise InputError(f"{refusal}. The settings of {algo} are {', '.join(own[1:])}")
    return from_text(CONFIGS[algo], given, stored)


def refuse_unfit(config: TrainingConfig, flags: Mapping[str, object]) -> None:
    """Stop if one of `flags`, which are no settings, is given to a method that cannot use it."""
    for flag, value in flags.items():
        if value is not None and not isinstance(config, _TAKERS[flag]):
            takers = [algo for algo, kind in CONFIGS.items() if issubclass(kind, _TAKERS[flag])]
            raise InputError(_unfit(f"--{flag}", config.algo, takers))


def refuse_unused(config: TrainingConfig, given: Iterable[str], bags: bool, teacher: bool) -> None:
    """Stop if a setting in `given` would have no effect, for lack of another."""
    if not isinstance(config, ReinforcementConfig):
        return
    needs = {
        "updates": (bags or teacher or not config.updates, "--bags or --start-from"),
        "warmup": (teacher or isinstance(config, OffPolicyConfig), "--start-from"),
        "noise": (teacher or isinstance(config, Td3Config | DdpgConfig), "--start-from"),
        "hindsight_share": (getattr(config, "hindsight", "none") != "none", "--hindsight"),
        "target_success": (
            config.evaluation_episodes or not isinstance(config.target_success, float),
            "evaluation_episodes above 0",
        ),
    }
    for name in given:
        used, needed = needs.get(name, (True, ""))
        if not used:
            raise InputError(
                f"{config.algo} uses {name} only with {needed}; give that too, or leave {name} out"
            )


def _unfit(what: str, algo: str, takers: Iterable[str]) -> str:
    return (
        f"{what} does not apply to {algo}, only to {', '.join(takers)}; "
        "leave it out, or choose another --algo"
    )


def _names(kind: type[TrainingConfig]) -> list[str]:
    return [field.name for field in fields(kind)]
