"""Script a robot procedure as skills, learn the hard one in place, and deploy it as ONNX."""

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skill_nodes.api.comparing import compare
    from skill_nodes.api.results import ComparisonResult, RunResult, TrainingResult
    from skill_nodes.api.running import run
    from skill_nodes.api.training import load_runs, train
    from skill_nodes.environments.factories import make_env, make_vector_env
    from skill_nodes.errors import DivergenceError, FaultError, InputError, SkillNodesError
    from skill_nodes.evaluation.sweep import SweepResult
    from skill_nodes.options import Context, Observation, Option, Outcome
    from skill_nodes.options.result import EpisodeResult
    from skill_nodes.options.sensor import camera, sensor
    from skill_nodes.options.world import Verdict
    from skill_nodes.policies.classifier import Classifier
    from skill_nodes.procedures.loading import load_procedure
    from skill_nodes.procedures.procedure import Procedure
    from skill_nodes.recording.episodes import RecordedRun
    from skill_nodes.sim import register_environments
    from skill_nodes.worlds.imperfections import Imperfections
    from skill_nodes.worlds.task import Task

# These libraries report to their makers unless told otherwise before they are imported. Every
# process of ours comes through here first.
if "ORT_DISABLE_TELEMETRY" not in os.environ and (_runtime := sys.modules.get("onnxruntime")):
    _runtime.disable_telemetry_events()  # Its import has queued one event, which nothing recalls.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
os.environ.setdefault("WANDB_ERROR_REPORTING", "false")

# Imported on first use, so that the command line starts quickly and extras stay optional.
_HOMES = {
    "Classifier": "policies.classifier",
    "ComparisonResult": "api.results",
    "Context": "options",
    "DivergenceError": "errors",
    "EpisodeResult": "options.result",
    "FaultError": "errors",
    "Imperfections": "worlds.imperfections",
    "InputError": "errors",
    "Observation": "options",
    "Option": "options",
    "Outcome": "options",
    "Procedure": "procedures.procedure",
    "RecordedRun": "recording.episodes",
    "RunResult": "api.results",
    "SkillNodesError": "errors",
    "SweepResult": "evaluation.sweep",
    "Task": "worlds.task",
    "TrainingResult": "api.results",
    "Verdict": "options.world",
    "camera": "options.sensor",
    "compare": "api.comparing",
    "load_procedure": "procedures.loading",
    "load_runs": "api.training",
    "make_env": "environments.factories",
    "make_vector_env": "environments.factories",
    "register_environments": "sim",
    "run": "api.running",
    "sensor": "options.sensor",
    "train": "api.training",
}

__all__ = [
    "Classifier",
    "ComparisonResult",
    "Context",
    "DivergenceError",
    "EpisodeResult",
    "FaultError",
    "Imperfections",
    "InputError",
    "Observation",
    "Option",
    "Outcome",
    "Procedure",
    "RecordedRun",
    "RunResult",
    "SkillNodesError",
    "SweepResult",
    "Task",
    "TrainingResult",
    "Verdict",
    "camera",
    "compare",
    "load_procedure",
    "load_runs",
    "make_env",
    "make_vector_env",
    "register_environments",
    "run",
    "sensor",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
