"""The two functions that make environments."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skill_nodes.errors import require_count, require_extra
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.runtime.workers.pool import open_cluster

if TYPE_CHECKING:
    from gymnasium.vector import AutoresetMode

    from skill_nodes.environments.env_group import EnvGroup
    from skill_nodes.environments.skill_env import SkillEnv
    from skill_nodes.environments.vector_env import GroupVectorEnv


def make_env(
    procedure: str | Path | Procedure,
    skill: str,
    robot: str | None = None,
    *,
    use: Mapping[str, str | Path] | None = None,
    override: Mapping[str, Any] | None = None,
    **settings: Any,
) -> "SkillEnv":
    """`skill`, in place in `procedure`, as a Gymnasium environment.

    Args:
        procedure: A built-in name, a file, or a `Procedure`, which is copied.
        use: ONNX files to put behind skills.
        override: Task settings and imperfections to replace, such as `{"task.size": 0.02}`.
        settings: `arguments`, `bank`, `refresh`, `later_phases`, `stop_action`, `flatten` and
            `render_mode`, as `SkillEnv` describes them.
    """
    require_extra("sim")
    from gymnasium.envs.registration import EnvSpec

    from skill_nodes.environments.skill_env import SkillEnv

    loaded = _loaded(procedure, skill, use, override)
    env = SkillEnv(loaded, skill, loaded.make_world(robot), **settings)
    named = {"procedure": procedure, "skill": skill, "robot": robot, "use": use, **settings}
    named["override"] = override
    env.spec = EnvSpec(f"skill_nodes/{skill}-v1", "skill_nodes:make_env", kwargs=named)
    return env


def make_vector_env(
    procedure: str | Path | Procedure,
    skill: str,
    robot: str | None = None,
    *,
    num_envs: int = 1,
    threads: int | None = 1,
    workers: int | None = None,
    ray: str | None = None,
    autoreset_mode: "AutoresetMode | str" = "SameStep",
    max_episode_steps: int | None = None,
    action_repeat: int = 1,
    use: Mapping[str, str | Path] | None = None,
    override: Mapping[str, Any] | None = None,
    **settings: Any,
) -> "GroupVectorEnv":
    """`num_envs` environments like `make_env`'s. Results do not depend on where they run.

    Args:
        threads: How many step the physics, in each process. None is one per core.
        workers: How many processes share them. By default they run in this one or, on a Ray
            cluster, in one process per CPU.
        ray: The address of a Ray cluster.
        autoreset_mode: Gymnasium's "SameStep", "NextStep" or "Disabled".
        max_episode_steps: Truncates an episode after this many steps.
        action_repeat: A step holds its action for this many ticks, and adds up their rewards.
    """
    require_extra("sim")
    from skill_nodes.environments.remote_group import RemoteGroup
    from skill_nodes.environments.skill_fleet import SkillFleet
    from skill_nodes.environments.vector_env import GroupVectorEnv

    counts = {"action_repeat": action_repeat, "threads": threads, "workers": workers}
    for name, count in counts.items():
        if count is not None:
            require_count(name, count)
    # Loaded here, so that workers need none of the files.
    loaded = _loaded(procedure, skill, use, override)
    make = partial(
        SkillFleet,
        loaded,
        skill,
        robot,
        threads=threads,
        action_repeat=action_repeat,
        settings=settings,
    )

    def make_group() -> "EnvGroup":
        if ray is None and workers in (None, 1):
            return make(num_envs)
        example = make_env(loaded, skill, robot, **settings)
        return RemoteGroup(make, num_envs, open_cluster(workers, ray), example)

    return GroupVectorEnv(make_group, num_envs, autoreset_mode, max_episode_steps)


def _loaded(
    source: str | Path | Procedure,
    skill: str,
    use: Mapping[str, str | Path] | None,
    override: Mapping[str, Any] | None,
) -> Procedure:
    procedure = load_procedure(source, override=override)
    procedure.skill(skill)  # A wrong name is refused before any world is built.
    return procedure.with_models(use or {})
