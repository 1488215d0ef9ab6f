"""The scene and the judge: three parts on a feeder, and a tray with three slots."""

import math

from skill_nodes import Task, Verdict

PARTS = {  # Half the length in m, and the colour.
    "red": (0.03, (0.85, 0.15, 0.1, 1)),
    "green": (0.04, (0.1, 0.65, 0.25, 1)),
    "blue": (0.05, (0.1, 0.4, 0.9, 1)),
}
HALF_WIDTH = 0.02
FEEDER_X, TRAY_X, ROWS = 0.58, 0.4, (-0.16, 0.0, 0.16)
SLOTS = ("slot_1", "slot_2", "slot_3")
SLOT_RADIUS = 0.025
CLAMP_FORCE = 150.0  # In N, which is more than the fingers can pull.


class Kitting(Task):
    """The parts lie in any order and at any yaw, and must fill the slots one after another.

    In each second, with the chance `clamping`, the feeder clamps the parts that lie on it. No
    sensor shows that, so the fingers slip off, and the grasp must be tried again.
    """

    objects = (*PARTS, *SLOTS)

    def __init__(self, clamping: float = 0.15):
        self.clamping = clamping

    def build(self, scene):
        import mujoco

        for name, (half_length, colour) in PARTS.items():
            part = scene.worldbody.add_body(name=name)
            part.add_freejoint(name=name)
            part.add_geom(
                name=name,
                type=mujoco.mjtGeom.mjGEOM_BOX,
                size=(half_length, HALF_WIDTH, HALF_WIDTH),
                mass=2 * half_length,
                rgba=colour,
                contype=3,
                conaffinity=3,
                condim=4,
                solref=(0.01, 1),
                solimp=(0.95, 0.99, 0.001, 0.5, 2),
            ).material = ""
        for name, y in zip(SLOTS, ROWS, strict=True):
            scene.worldbody.add_body(name=name, pos=(TRAY_X, y, 0)).add_site(
                type=mujoco.mjtGeom.mjGEOM_CYLINDER, size=(SLOT_RADIUS, 0.0005, 0), group=0
            )

    def reset(self, data, rng):
        for name, row in zip(PARTS, rng.permutation(ROWS), strict=True):
            x, y = rng.uniform(-0.015, 0.015, 2) + (FEEDER_X, row)  # noqa: RUF005
            turn = rng.uniform(-math.pi, math.pi) / 2
            data.joint(name).qpos = x, y, HALF_WIDTH, math.cos(turn), 0, 0, math.sin(turn)
        self.clamped = (rng.random(600) < self.clamping).tolist()
        self.arrived = []

    def after_physics_step(self, data):
        clamped = self.clamped[int(data.time) % len(self.clamped)]
        for name in PARTS:
            part = data.body(name)
            x, _, z = part.xpos.tolist()
            lies, on_feeder = z < HALF_WIDTH + 0.005, x > (FEEDER_X + TRAY_X) / 2
            part.xfrc_applied[2] = -CLAMP_FORCE * (clamped and lies and on_feeder)
            if lies and not on_feeder and name not in self.arrived:
                self.arrived.append(name)

    def verdict(self, data):
        """Each part that has left the feeder rests in the slot that was next when it came."""
        slots = self.metrics(data)
        in_turn = [slots.get(f"{name}_slot") for name in self.arrived]
        return Verdict(in_turn == list(range(1, len(self.arrived) + 1)))

    def metrics(self, data):
        return {
            f"{name}_slot": number
            for name in PARTS
            for number, slot in enumerate(SLOTS, 1)
            if math.dist(data.body(name).xpos[:2], data.body(slot).xpos[:2]) < SLOT_RADIUS
            and rests(data, name)
        }

    @staticmethod
    def fulfils(arguments, metrics):
        """The tray holds the parts of the order, in that order, and no others."""
        ordered = [(f"{name}_slot", number) for number, name in enumerate(arguments["parts"], 1)]
        return sorted(metrics.items()) == sorted(ordered)


def rests(data, name):
    """Whether the part is still, and touches nothing but the table."""
    part, table = data.geom(name).id, data.geom("table").id
    touching = {geom for pair in data.contact.geom.tolist() if part in pair for geom in pair}
    return touching == {part, table} and math.hypot(*data.joint(name).qvel[:3]) < 0.01
