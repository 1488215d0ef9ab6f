"""What the benchmarks of the learners share."""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from skill_nodes.api.episodes import run_episodes
from skill_nodes.files import training_folder
from skill_nodes.learning.common.config import TrainingConfig
from skill_nodes.learning.train import train
from skill_nodes.runtime.job import Job

UNSEEN_SEEDS = range(1_000_000, 1_000_200)


def make_parser(description: str | None, seeds: tuple[int, ...] = (0,)) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seeds", type=int, nargs="+", default=seeds, help="one training each")
    parser.add_argument(
        "--out", type=Path, default=Path("runs/benchmarks"), help="for models and checkpoints"
    )
    return parser


def learn(procedure: str | Path, skill: str, model: Path, config: TrainingConfig) -> dict:
    """Train, going on from an interrupted call, and print the file's score on unseen seeds."""
    figures = train(procedure, skill, model, config, resume=was_begun(model) and not model.exists())
    print(f"{model.stem}: {score(procedure, {skill: model})} ({cost(figures)})", flush=True)
    return figures


def was_begun(out: Path) -> bool:
    """Whether a training into `out` has left a checkpoint."""
    return (training_folder(out) / "checkpoint.pt").exists()


def remembered(path: Path, settings: object, measure: Callable[[], Any]) -> Any:
    """The result of `measure`, as JSON data. It is kept in `path` for calls with these settings."""
    if not (path.exists() and json.loads(path.read_text())["settings"] == repr(settings)):
        path.write_text(json.dumps({"settings": repr(settings), "result": measure()}))
    return json.loads(path.read_text())["result"]


def score(procedure: str | Path, use: dict[str, Path], runtime: str = "local") -> str:
    successes = run_episodes(Job(str(procedure), use=use), runtime, UNSEEN_SEEDS).successes
    return f"{successes}/{len(UNSEEN_SEEDS)}"


def cost(figures: dict) -> str:
    steps, updates, seconds = figures["steps"], figures["updates"], figures["cpu_seconds"]
    return f"{steps} steps, {updates} updates, {seconds:.0f} CPU s"


def write_procedure(path: Path, environment: str) -> Path:
    """A procedure whose one skill, `act`, is the whole of a Gymnasium environment."""
    skill = {"option": "constant", "observe": {"drop": "reward"}, "reward": "observed"}
    content = {"version": 1, "environment": environment, "skills": {"act": skill}}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({**content, "procedure": "act"}))
    return path
