"""A learned judge of the plug's seat: its false successes on near misses, beside plain thresholds.

Every label is the simulation's verdict. The bags stay in the folder, and are recorded only once.
"""

import argparse
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path

import mujoco
import numpy as np

import skill_nodes
from skill_nodes import Context, Observation, Option, Procedure, sensor
from skill_nodes.options import Compliant, Keep, Skill, Subtask
from skill_nodes.options.context import Episode
from skill_nodes.options.poses import inverse, relative, rotate, rotation_between
from skill_nodes.recording.capture import Capture, spec_messages
from skill_nodes.recording.episodes import Bag
from skill_nodes.recording.recording import Preamble, Recording, Take
from skill_nodes.recording.stretch import Moment, Stretch
from skill_nodes.robots.wrench import cross
from skill_nodes.runtime.local import LocalRuntime
from skill_nodes.sim.plug.task import Plug
from skill_nodes.skills.plug.dimensions import DEPTH, HALF_LENGTH, HALF_WIDTH
from skill_nodes.worlds.task import add_solid

KINDS = {
    "Seated": 0.5,
    "On the rim": 0.08,
    "Half seated": 0.08,
    "1 to 2 mm short": 0.14,
    "Blocked 1 to 2 mm short": 0.2,
}
"""The share of each kind of attempt."""
SEATED, ON_THE_RIM, HALF_SEATED, SHORT, BLOCKED = range(len(KINDS))
IMAGES, TOUCH = ("left_image", "right_image"), ("tool_pose", "tool_wrench")
VIEWS = {"Images": IMAGES, "Images, pose and wrench": IMAGES + TOUCH}
RULES = {
    "Height": (True, False, 1),
    "Force": (False, True, 1),
    "Height and force": (True, True, 1),
    "Height and force, strict": (True, True, 10**6),
}
"""The arguments of `tuned`."""
UNSEEN = 1_000_000
"""The first seed that no judge has learned from."""
_TOLERANCE = 0.0005
"""How far short the task's verdict lets a plug be, in m."""
_SHIM = 0.004
"""Half its thickness, in m."""


class NearMisses(Plug):
    """Each episode draws how `seat` is to end. An unseen shim in the socket may block the plug."""

    def build(self, scene: mujoco.MjSpec) -> None:
        super().build(scene)
        shim, size = (
            scene.worldbody.add_body(name="shim", mocap=True),
            (HALF_LENGTH, HALF_WIDTH, _SHIM),
        )
        add_solid(shim, type=mujoco.mjtGeom.mjGEOM_BOX, size=size, rgba=(0, 0, 0, 0))
        shim.geoms[0].priority, shim.geoms[0].solimp[:2] = 2, (0.9995, 0.9995)

    def reset(self, data: mujoco.MjData, rng: np.random.Generator) -> None:
        super().reset(data, rng)
        self.kind = kind = int(rng.choice(len(KINDS), p=list(KINDS.values())))
        little = rng.uniform(0.001, 0.002)
        short = [0, DEPTH, rng.uniform(0.005, 0.015), little, little][kind]
        aside, angle = rng.uniform(0.001, 0.003) * (kind == ON_THE_RIM), rng.uniform(0, math.tau)
        force = 0.0 if kind == SHORT else rng.uniform(2, 4)
        self.aim = aside * math.cos(angle), aside * math.sin(angle), DEPTH - short, force
        top = DEPTH - short if kind in (HALF_SEATED, BLOCKED) else 1.0
        data.mocap_pos[4] = data.mocap_pos[0] - (0, 0, top + _SHIM)
        data.mocap_quat[4] = data.mocap_quat[0]

    @sensor(4, privileged=True)
    def goal(self, data: mujoco.MjData) -> Sequence[float]:
        """Where in the socket's frame the tip is to end, and with what force."""
        return self.aim

    def metrics(self, data: mujoco.MjData) -> dict[str, float]:
        return {"kind": self.kind}


class Attempt(Option):
    """Takes the tip to the task's `goal`, in the same way whether or not that is the floor."""

    def termination(self, observation: Observation) -> float:
        *_, depth, force = observation["goal"]
        (_, _, reached), _ = relative(*self._poses(observation)[1:])
        if not force:
            return float(reached >= depth)
        return float(reached > depth - 0.0002 and -observation["tool_wrench"][2] > force)

    def act(self, observation: Observation) -> list[float]:
        tool, plug, socket = self._poses(observation)
        tip, turn = relative(plug, socket)[0], rotation_between(plug[3:], socket[3:])
        x, y, ahead = observation["goal"][:3] - tip
        misfit = math.hypot(x, y, HALF_LENGTH * math.hypot(*turn))
        descent = min(0.04, 0.0012 + 10 * max(min(abs(tip[2]), ahead - 0.00015), 0))
        if tip[2] < 0.0003 and misfit > 0.0002:
            descent = min(descent, 10 * (-min(3 * (misfit - 0.0002), 0.002) - tip[2]))
        gain, to_tool = min(10, 0.04 / math.hypot(x, y)), inverse(tool[3:])
        linear = rotate(to_tool, rotate(socket[3:], (gain * x, gain * y, descent)))
        angular = [min(10, 0.2 / math.hypot(*turn)) * part for part in rotate(to_tool, turn)]
        return [*np.subtract(linear, cross(angular, relative(plug, tool)[0])), *angular]

    def _poses(self, observation: Observation) -> list[list[float]]:
        names = "tool_pose", "true_plug_pose", "true_socket_pose"
        return [observation[name].tolist() for name in names]


def near_misses() -> Procedure:
    procedure = skill_nodes.load_procedure("plug")
    subtask = Subtask(
        observe=[Keep([*IMAGES, *TOUCH, "true_plug_pose", "true_socket_pose", "goal"])],
        action=Compliant(
            frame="tool", angular_speed=0.25, linear_damping=6000, angular_damping=200, max_force=10
        ),
        max_seconds=5,
    )
    seat = Skill("seat", Attempt(), subtask, learnable=True)
    root = procedure.root.replace_leaves(lambda each: seat if str(each) == str(seat) else each)
    return Procedure(root, NearMisses, imperfections=procedure.imperfections)


def record(folder: Path, seeds: range) -> None:
    """As `run --record` does, but of `seat` alone, and with no imperfection but the looks."""
    procedure, moments = near_misses(), list[Moment]()
    seat = procedure.skill("seat")
    with closing(procedure.make_world(perfect=True)) as world, Recording(folder) as bag:
        procedure.prepare(world.spec)
        capture, runtime = Capture([seat]), LocalRuntime(procedure, world)
        bag.describe(Preamble(world.spec, spec_messages([seat])))
        for seed in seeds:
            runtime.begin(seed)
            while not seat.running:
                runtime.step(runtime.act())
            first, moments = runtime.episode.tick, [({}, runtime.observation, world.stamps, 0.0)]
            while seat.running:
                command = runtime.act()
                moments.append((command, runtime.step(command), world.stamps, 0.0))
            result = runtime.finish()
            stretch = Stretch.of(world.spec, first, moments).clipped(world.spec)
            bag.add(Take(result.id, [stretch], capture.take(result)))


@dataclass
class Trial:
    """One episode's `seat`, a row per tick.

    Attributes:
        heights: Of the tool, in m.
        forces: Against the tool, along its axis, in N.
        depths: The tip's true ones, in m.
        said: By the name of each judge, whether it sees a success.
    """

    kind: int
    success: bool
    heights: np.ndarray
    forces: np.ndarray
    depths: np.ndarray
    said: dict[str, np.ndarray]


def trials(bag: Path, models: Mapping[str, Path]) -> Iterator[Trial]:
    opened = Bag(bag)
    judges = {name: skill_nodes.Classifier(model) for name, model in models.items()}
    assert opened.world
    for judge in judges.values():
        judge.prepare(opened.world.observations, opened.world)
    for run in opened.runs("seat", world=True):
        assert run.world and run.result
        world, seen = run.world, run.world.observations
        moments = [
            (world.observation(row), Context(Episode(0, tick=tick, stamps=world.stamps[row])))
            for row, tick in enumerate(world.ticks.tolist())
        ]
        yield Trial(
            int(run.result.metrics["kind"]),
            run.result.success,
            seen["tool_pose"][:, 2],
            -seen["tool_wrench"][:, 2],
            seen["true_socket_pose"][:, 2] - seen["true_plug_pose"][:, 2],
            {name: np.array([*starmap(judge, moments)]) for name, judge in judges.items()},
        )


def tuned(
    marked: Sequence[Trial], by_height: bool, by_force: bool, cost: int
) -> tuple[float, float]:
    """The highest tool and the least force with the fewest errors. A false success costs `cost`."""
    heights = np.arange(0.05, 0.06, 0.00005) if by_height else np.array([math.inf])
    forces = np.arange(0, 6, 0.1) if by_force else np.array([-math.inf])
    errors = np.zeros((len(heights), len(forces)))
    for each in marked:
        ticks = slice(-1 if each.success else 0, None)
        low, pressed = each.heights[ticks] < heights[:, None], each.forces[ticks] > forces[:, None]
        said = low.astype(float) @ pressed.T > 0
        errors += ~said if each.success else cost * said
    row, column = np.unravel_index(errors.argmin(), errors.shape)
    return heights[row], forces[column]


def table(unseen: Sequence[Trial]) -> Iterator[str]:
    """A false success is one on any tick of a failure, and a missed one is at a success's end."""
    won = [each for each in unseen if each.success]
    lost = [[e for e in unseen if not e.success and e.kind == kind] for kind in range(len(KINDS))]
    shown = {name: group for name, group in zip(KINDS, lost, strict=True) if group}
    columns = [f"{name} ({len(group)})" for name, group in shown.items()]
    yield f"| Judge | {' | '.join(columns)} | Missed ({len(won)}) | Early ({len(won)}) |"
    yield "|---" * (len(columns) + 3) + "|"
    for name in unseen[0].said:
        errors = [sum(each.said[name].any() for each in group) for group in shown.values()]
        errors.append(sum(not each.said[name][-1] for each in won))
        shorts = [DEPTH - each.depths[each.said[name]].min(initial=DEPTH) for each in won]
        early = [short for short in shorts if short > _TOLERANCE]
        worst = f", by up to {1000 * max(early):.1f} mm" if early else ""
        yield f"| {name} | {' | '.join(map(str, errors))} | {len(early)}{worst} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/plug_judge"))
    parser.add_argument("--episodes", type=int, default=480, help="and half as many unseen ones")
    parser.add_argument("--seed", type=int, default=0, help="of the training")
    request = parser.parse_args()
    marked, unseen = request.out / "marked", request.out / "unseen"
    for bag, first, count in (marked, 0, request.episodes), (unseen, UNSEEN, request.episodes // 2):
        if not bag.exists():
            record(bag, range(first, first + count))

    models = {}
    for name, observes in VIEWS.items():
        models[name] = out = request.out / f"{len(observes)}_inputs_{request.seed}.onnx"
        if not out.exists():
            named = {"bags": marked, "seed": request.seed, "set": {"observes": observes}}
            result = skill_nodes.train(near_misses(), "seat", algo="classifier", out=out, **named)
            print({key: each for key, each in result.figures.items() if np.isscalar(each)})

    known, tested = list(trials(marked, {})), list(trials(unseen, models))
    for name, rule in RULES.items():
        height, force = tuned(known, *rule)
        print(f"{name}: below {1000 * height:.2f} mm and above {force:.1f} N")
        for each in tested:
            each.said[name] = (each.heights < height) & (each.forces > force)
    print("\n".join(table(tested)))


if __name__ == "__main__":
    main()
