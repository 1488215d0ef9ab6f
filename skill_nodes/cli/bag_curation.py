"""`skill-nodes bag list`, `judge`, `drop` and `merge`: choosing the episodes to learn from."""

import argparse
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skill_nodes.cli import arguments
from skill_nodes.cli.output import Output, table
from skill_nodes.errors import InputError

if TYPE_CHECKING:
    from skill_nodes.recording.catalogue import Catalogue, ListedEpisode

_SOURCE = "a bag, a folder of bags, or a data set"
_VERDICTS = {"success": True, "failure": False, "recorded": None}


def register(actions: arguments.Commands) -> None:
    listing = actions.add_parser("list", help="show each episode's outcome, length and driver")
    listing.add_argument("sources", nargs="+", type=arguments.path, metavar="SOURCE", help=_SOURCE)
    arguments.add_json(listing)
    listing.set_defaults(handler=_list)

    judge = actions.add_parser("judge", help="note in a data set how episodes went")
    _add_choice(judge)
    judge.add_argument(
        "--as",
        dest="verdict",
        choices=_VERDICTS,
        type=str.lower,
        required=True,
        help="your judgement; `recorded` takes it back",
    )
    judge.set_defaults(handler=_judge)

    drop = actions.add_parser("drop", help="leave episodes out of a data set")
    _add_choice(drop)
    drop.add_argument("--undo", action="store_true", help="take them in again")
    drop.set_defaults(handler=_drop)

    merge = actions.add_parser("merge", help="join bags and data sets into one data set")
    merge.add_argument("sources", nargs="+", type=arguments.path, metavar="SOURCE", help=_SOURCE)
    arguments.add_out(merge, "FILE.yaml", "the data set to write: a new one, or one of the sources")
    arguments.add_json(merge)
    merge.set_defaults(handler=_merge)


def _add_choice(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=arguments.path, metavar="SOURCE", help=_SOURCE)
    parser.add_argument(
        "episodes",
        nargs="+",
        metavar="EPISODE",
        help="as `bag list` names them: 3, 3-7, or monday:3-7 if there are several bags",
    )
    parser.add_argument(
        "--out",
        type=arguments.path,
        metavar="FILE.yaml",
        help="the new data set to write (default: change SOURCE, if it is one)",
    )
    arguments.add_json(parser)


def _list(request: argparse.Namespace) -> Output:
    catalogue = _open(request.sources)
    episodes = catalogue.episodes()
    header = "episode", "seed", "outcome", "ticks", "seconds", "driven by", "note"
    text, totals = _totals(episodes, catalogue.warnings)
    listed = table(header, list(map(_row, episodes)))
    return Output(f"{listed}\n\n{text}", {"episodes": list(map(asdict, episodes)), **totals})


def _judge(request: argparse.Namespace) -> Output:
    out, catalogue = _destination(request), _open([request.source])
    catalogue.judge(request.episodes, _VERDICTS[request.verdict])
    return _save(catalogue, out)


def _drop(request: argparse.Namespace) -> Output:
    out, catalogue = _destination(request), _open([request.source])
    catalogue.drop(request.episodes, request.undo)
    return _save(catalogue, out)


def _merge(request: argparse.Namespace) -> Output:
    return _save(_open(request.sources), request.out)


def _open(sources: Sequence[Path]) -> "Catalogue":
    from skill_nodes.recording.catalogue import Catalogue

    return Catalogue(sources)


def _destination(request: argparse.Namespace) -> Path:
    from skill_nodes.recording.reader import is_data_set

    if request.out is None and not is_data_set(request.source):
        raise InputError("a bag is never changed; add --out FILE.yaml to note this in a data set")
    return Path(request.out or request.source)


def _save(catalogue: "Catalogue", out: Path) -> Output:
    text, totals = _totals(catalogue.episodes(), catalogue.warnings)
    catalogue.save(out)
    advice = f"saved; train on it with --bags {shlex.quote(str(out))}"
    return Output(f"{text}\n{advice}", {"data_set": str(out), **totals})


def _totals(episodes: Sequence["ListedEpisode"], warnings: list[str]) -> tuple[str, dict[str, Any]]:
    outcomes = Counter(episode.outcome for episode in episodes if not episode.dropped)
    dropped = len(episodes) - outcomes.total()
    kinds = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
    lines = [f"{outcomes.total()} episodes{kinds and f' ({kinds})'}; {dropped} dropped"]
    lines += [f"warning: {warning}" for warning in warnings]
    return "\n".join(lines), {"outcomes": dict(outcomes), "dropped": dropped, "warnings": warnings}


def _row(episode: "ListedEpisode") -> tuple[object, ...]:
    skills: dict[str, list[str]] = {}
    for skill, drivers in episode.drivers.items():
        for driver in drivers:
            skills.setdefault(driver, []).append(skill)
    driven = ", ".join(
        driver if len(skills) == 1 or driver == "script" else f"{driver} ({', '.join(names)})"
        for driver, names in skills.items()
    )
    notes = ["dropped"] * episode.dropped
    notes += [f"judged by hand, recorded as {episode.recorded_outcome}"] * episode.judged_by_hand
    seed = "" if episode.seed is None else episode.seed
    seconds = "" if episode.seconds is None else f"{episode.seconds:.1f}"
    return episode.episode, seed, episode.outcome, episode.ticks, seconds, driven, "; ".join(notes)
