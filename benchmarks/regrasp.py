"""`insert` with a `hold` that was learned alone, and each way of handing over to `put`."""

from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.learning import UNSEEN_SEEDS, make_parser, remembered, was_begun
from skill_nodes import Option, Procedure, load_procedure
from skill_nodes.environments.procedure_fleet import ProcedureFleet
from skill_nodes.learning.transitions.config import TransitionConfig
from skill_nodes.learning.transitions.train import train_transitions
from skill_nodes.options import Cartesian, Skill, Steps, Subtask
from skill_nodes.skills.motion import MoveTo

REPOSITORY = Path(__file__).parent.parent
PROCEDURE = REPOSITORY / "examples/transitions/regrasp.yaml"
USE = {"hold": REPOSITORY / "models/insert_hold_single.onnx"}
CONFIG = TransitionConfig(threads=1)


class Regrasp(Option):
    """Lets go, slides to where `put` needs the fingers, and closes them. It is told that place."""

    GRASP = np.array([0.049, 0, 0.003, 0, 0, 0])
    """The peg as seen from the tool, in m and rad."""

    def start(self, observation, context):
        self._arrived = False

    def termination(self, observation):
        return self._arrived and observation["gripper_position"][0] > 0.61

    def act(self, observation):
        miss = observation["to_peg"] - self.GRASP
        self._arrived |= np.linalg.norm(miss[:3]) < 0.003
        return [*(5 * miss), float(self._arrived)]


def unbridged() -> Procedure:
    return load_procedure(PROCEDURE, transitions=False).with_models(USE)


def bridged(option: Option, subtask: Subtask) -> Procedure:
    subtask.succeed_when = Steps(100)
    return unbridged().with_transitions({"put": Skill("to_put", option, subtask)})


def untrained() -> dict[str, Procedure]:
    with closing(unbridged().make_world()) as world:
        home = tuple(world.reset(0)["tool_pose"][:3].tolist())
    return {
        "the two skills that were found together": load_procedure("insert"),
        "no transition": unbridged(),
        "going home": bridged(MoveTo(home), Subtask(action=Cartesian())),
        "a scripted regrasp": bridged(
            Regrasp(), load_procedure(PROCEDURE).transitions["put"].subtask
        ),
    }


def score(procedure: Procedure) -> str:
    with closing(ProcedureFleet(procedure, None, 50, threads=1)) as fleet:
        results = list(fleet.play(UNSEEN_SEEDS))
    held = sum(result.skills[0].outcome.succeeded for result in results)
    return f"{sum(result.success for result in results)}/{len(results)}, with {held} held"


def learned(config: TransitionConfig, out: Path) -> str:
    figures = train_transitions(
        PROCEDURE, out, config, use=USE, alone={"put": "insert"}, resume=was_begun(out)
    )
    cost = f"{figures['steps']} steps, {figures['training_cpu_seconds']:.0f} CPU s"
    return f"{score(load_procedure(out))} ({cost})"


def main() -> None:
    parser = make_parser(__doc__, seeds=(0, 1, 2))
    parser.add_argument("--methods", nargs="*", default=["gated"], help="of `transitions`")
    request = parser.parse_args()
    request.out.mkdir(parents=True, exist_ok=True)
    for name, procedure in untrained().items():
        print(f"{name}: {score(procedure)}", flush=True)
    for method in request.methods:
        for seed in request.seeds:
            config = replace(CONFIG, method=method, seed=seed)
            out = request.out / f"regrasp_{method}_{seed}.yaml"
            line = remembered(out.with_suffix(".json"), config, partial(learned, config, out))
            print(f"{method}, seed {seed}: {line}", flush=True)


if __name__ == "__main__":
    main()
