import pickle
from functools import partial

import mujoco
import numpy as np
import pytest

from skill_nodes import DivergenceError, Task, Verdict, sensor
from skill_nodes.options.batches import row_of
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.robots.profile import load_profile
from skill_nodes.sim.pick_place import PickPlace
from skill_nodes.worlds.arm_batch import ArmBatch
from skill_nodes.worlds.arm_world import ArmWorld
from skill_nodes.worlds.batching import make_worlds
from skill_nodes.worlds.group import Worlds
from skill_nodes.worlds.gymnasium_world import GymnasiumWorld
from skill_nodes.worlds.lazy_image import LazyImage
from skill_nodes.worlds.task_batch import TaskBatch
from tests.options.test_batches import bits

COUNT = 8
EVERY = list(range(COUNT))


@pytest.fixture(autouse=True)
def _keep_mujocos_log_aside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Remembering(PickPlace):
    def reset(self, data, rng):
        super().reset(data, rng)
        self.drawn = rng.random()

    @sensor(2, rate=25)
    def felt(self, data):
        return self.drawn, data.qfrc_actuator[1]

    def verdict(self, data):
        return Verdict(score=self.drawn)


class Editing(PickPlace):
    def reset(self, data, rng):
        super().reset(data, rng)
        data.model.dof_damping[0] = rng.uniform(0, 50)


class Holding(PickPlace):
    def build(self, scene):
        super().build(scene)
        self.block = scene.body("block")


def arm(task, robot="jaco"):
    return lambda: ArmWorld(load_profile(robot), task())


def commands(spec, rng, count):
    """Some groups are left out."""
    return {
        name: rng.uniform(group.low, group.high, (count, len(group.names)))
        for name, group in spec.groups.items()
        if rng.random() < 0.8
    }


def require_slots_as_alone(make, kind, threads=1):
    """Does things to the slots at random, and then the same to one world, slot after slot."""
    worlds, rng = make_worlds(make, COUNT, threads), np.random.default_rng(0)
    assert type(worlds) is kind
    members, spec, logs = worlds.members, worlds.members[0].spec, [[] for _ in EVERY]

    def note(slot, method, arguments, result):
        world = members[slot]
        logs[slot].append((method, arguments, result, dict(world.stamps), world.ending))

    def call(slot, method, *arguments):
        note(slot, method, arguments, getattr(members[slot], method)(*arguments))

    saved = []
    for slot in EVERY:
        call(slot, "reset", slot)
    for tick in range(24):
        slots = sorted(rng.choice(COUNT, rng.integers(5, COUNT + 1), replace=False).tolist())
        command = commands(spec, rng, len(slots))
        if tick % 4:
            seen, diverged, ended = worlds.step(command, slots)
            assert (diverged, ended) == ({}, [slot for slot in slots if members[slot].ending])
            rows = [row_of(seen, row) for row in range(len(slots))]
        else:
            each = {slot: row_of(command, row) for row, slot in enumerate(slots)}
            rows = worlds.step_each(dict(reversed(each.items())))[::-1]
        for row, slot in enumerate(slots):
            note(slot, "step", [row_of(command, row)], rows[row])
        slot = int(rng.choice(slots))
        match tick % 6:
            case 0:
                call(slot, "step", row_of(commands(spec, rng, 1), 0))
            case 1:
                saved.append((members[slot].save(), list(logs[slot])))
            case 2:
                call(slot, "verdict")
            case 3:
                call(slot, "qpos")
            case 4:
                call(slot, "reset", 100 + tick)
            case 5:
                state, log = saved.pop()
                members[slot].restore(state)
                logs.append(logs[slot])
                logs[slot] = log

    alone = make()
    for method, arguments, result, stamps, ending in (entry for log in logs for entry in log):
        expected = getattr(alone, method)(*arguments)
        assert bits(result) == bits(expected) if isinstance(result, dict) else result == expected
        assert (stamps, ending) == (alone.stamps, alone.ending)
    worlds.close()


@pytest.mark.parametrize(
    ("make", "kind", "threads"),
    [
        pytest.param(arm(PickPlace, "sawyer"), ArmBatch, 2, id="sawyer"),
        pytest.param(arm(Remembering), ArmBatch, 1, id="a task with state and a sensor"),
        pytest.param(arm(Editing), ArmBatch, 1, id="a task that changes the model"),
        pytest.param(arm(Holding), Worlds, 1, id="a task that cannot be copied"),
        pytest.param(partial(GymnasiumWorld, "Pendulum-v1"), Worlds, 1, id="any environment"),
    ],
)
def test_each_slot_takes_the_course_of_a_world_alone(make, kind, threads):
    require_slots_as_alone(make, kind, threads)


@pytest.mark.parametrize("name", ["walker_jump", "walker_patrol", "jaco_keep_catch", "jaco_serve"])
def test_each_slot_of_a_batched_task_takes_the_course_of_a_world_alone(name):
    require_slots_as_alone(load_procedure(name).make_world, TaskBatch, 2)


def test_a_task_may_set_a_callback():
    def drag(model, data):
        data.qfrc_passive[0] -= 20 * data.qvel[0]

    class Dragging(Task):
        def reset(self, data, rng):
            mujoco.set_mjcb_passive(drag)

    def make():
        mujoco.set_mjcb_passive(None)  # MuJoCo compiles no model while it is set.
        return arm(Dragging)()

    try:
        require_slots_as_alone(make, ArmBatch)
    finally:
        mujoco.set_mjcb_passive(None)


def test_a_worlds_data_can_be_sent_to_another_process():
    world = arm(Task)()
    world.reset(0)

    sent = pickle.loads(pickle.dumps(world.data))

    assert (sent.qpos.tolist(), sent.model.nq) == (world.qpos(), world.model.nq)


def test_joints_that_follow_others_count_in_each_slots_jacobian(tmp_path):
    link = '<body name="{0}" pos="0.1 0 0.1"><joint name="{0}" axis="{1}"/><geom size="0.02"/>'
    links = [link.format(*each) for each in (("a", "0 0 1"), ("b", "0 1 0"), ("c", "1 1 0"))]
    beside = link.format("beside", "0 1 0").replace("0.1 0 0.1", "0 0.3 0.2")
    (tmp_path / "arm.xml").write_text(f"""<mujoco>
      <worldbody>{"".join(links)}</body></body>{beside}</body></body></worldbody>
      <equality>
        <joint joint1="c" joint2="b" polycoef="0 -0.7 0 0 0"/>
        <joint joint1="beside" joint2="b" polycoef="0 0.3 0 0 0"/>
      </equality>
    </mujoco>""")
    (tmp_path / "arm.yaml").write_text("version: 1\nmodel: arm.xml\nhome: 0\ntool: {body: c}\n")

    require_slots_as_alone(arm(Task, tmp_path / "arm.yaml"), ArmBatch)


def test_a_batch_of_arms_shares_its_model_and_steps_no_slot_by_itself(monkeypatch):
    worlds = make_worlds(arm(Remembering), COUNT)
    for slot, world in enumerate(worlds.members):
        world.reset(slot)
    monkeypatch.delattr(mujoco, "mj_step")

    seen = [worlds.step({}, EVERY).observation for _ in range(3)]

    assert len(set(seen[-1]["felt"][:, 0])) == COUNT
    assert len({id(world.data.current) for world in worlds.members}) == 1


@pytest.mark.parametrize(
    ("make", "group"),
    [(arm(Remembering), "arm"), (load_procedure("walker_forward").make_world, "action")],
)
@pytest.mark.parametrize("slots", [EVERY[1:], [2, 3]], ids=["many", "few"])
def test_a_slot_diverges_alone_and_gives_nothing_until_restored(make, group, slots):
    worlds = make_worlds(make, COUNT)
    for world in worlds.members:
        world.reset(5)
    broken = worlds.members[3]
    state, command = broken.save(), np.zeros((len(slots), 6))
    command[slots.index(3), 1] = np.nan

    seen, diverged, _ = worlds.step({group: command}, slots)

    assert list(diverged) == [3]
    assert "is NaN or huge" in str(diverged[3])
    assert all(np.isfinite(values).all() for values in seen.values())
    assert list(worlds.step({}, slots).diverged) == [3]
    for call in (partial(broken.step, {}), broken.verdict, broken.save):
        with pytest.raises(DivergenceError):
            call()
    broken.restore(state)
    again, diverged, _ = worlds.step({}, slots)
    assert not diverged
    assert bits(row_of(again, slots.index(3))) == bits(row_of(seen, 0))


class Heap(Task):
    def build(self, scene):
        scene.memory = 300_000
        body = scene.worldbody.add_body(name="comb", pos=(1, 1, 5))
        body.add_freejoint(name="comb")
        for tooth in range(300):
            body.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=[0.01] * 3, pos=(tooth / 99, 0, 0))


@pytest.mark.parametrize(
    ("field", "value", "named"),
    [("qpos", 0.011, "'comb'.*<size memory>"), ("qvel", 1e7, "motion of joint 'comb'")],
)
def test_a_slot_says_why_it_diverged(field, value, named):
    worlds = make_worlds(arm(Heap), COUNT)
    for slot, world in enumerate(worlds.members):
        world.reset(slot)
    getattr(worlds.members[4].data.joint("comb"), field)[2] = value

    diverged = worlds.step({}, EVERY).diverged

    assert list(diverged) == [4]
    with pytest.raises(DivergenceError, match=f"seed 4.*{named}"):
        raise diverged[4]
    worlds.members[4].reset(0)
    assert not worlds.step({}, EVERY).diverged


def test_worlds_that_step_in_a_loop_draw_no_frame_unasked():
    worlds = make_worlds(lambda: load_procedure("plug").make_world(None, ["left_image"]), 2)
    for seed, world in enumerate(worlds.members):
        world.reset(seed)

    seen = worlds.step_each({0: {}, 1: {}})

    assert all(isinstance(each["left_image"], LazyImage) for each in seen)
    worlds.close()
