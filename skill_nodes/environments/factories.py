"""The two functions that make environments."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skill_nodes.errors import InputError, require_extra
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.runtime.workers.pool import open_cluster

if TYPE_CHECKING:
    from skill_nodes.environments.skill_env import SkillEnv
    from skill_nodes.environments.vector_env import SkillVectorEnv


def make_env(
    procedure: str | Path | Procedure, skill: str, robot: str | None = None, **settings: Any
) -> "SkillEnv":
    """`skill`, in place in `procedure`, as a Gymnasium environment.

    Args:
        settings: `use`, `arguments`, `bank`, `refresh`, `later_phases`, `stop_action` and
            `flatten`, as `SkillEnv` describes them.
    """
    require_extra("sim")
    from gymnasium.envs.registration import EnvSpec

    from skill_nodes.environments.skill_env import SkillEnv

    env = SkillEnv(procedure, skill, robot, **settings)
    named = {"procedure": procedure, "skill": skill, "robot": robot, **settings}
    env.spec = EnvSpec(f"skill_nodes/{skill}-v1", "skill_nodes:make_env", kwargs=named)
    return env


def make_vector_env(
    procedure: str | Path | Procedure,
    skill: str,
    robot: str | None = None,
    *,
    num_envs: int = 1,
    workers: int | None = None,
    ray: str | None = None,
    use: Mapping[str, str | Path] | None = None,
    **settings: Any,
) -> "SkillVectorEnv":
    """`num_envs` environments like `make_env`'s. Results do not depend on where they run.

    Args:
        workers: How many processes share them. By default they run in this one or, on a Ray
            cluster, in one process per CPU.
        ray: The address of a Ray cluster.
    """
    require_extra("sim")
    from skill_nodes.environments.skill_env import SkillEnv
    from skill_nodes.environments.vector_env import SkillVectorEnv

    if num_envs < 1:
        raise InputError(f"num_envs must be at least 1, not {num_envs}")
    # Loaded here, so that workers need none of the files.
    loaded = load_procedure(procedure).with_models(use or {})
    cluster = None if ray is None and workers in (None, 1) else open_cluster(workers, ray)
    return SkillVectorEnv(partial(SkillEnv, loaded, skill, robot, **settings), num_envs, cluster)
