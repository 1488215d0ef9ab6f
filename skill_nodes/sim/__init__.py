"""The built-in tasks, a folder each. The rest of the package finds them by the names here."""

TASKS = {
    "table": "skill_nodes:Task",
    "pick_place": "skill_nodes.sim.pick_place:PickPlace",
    "push": "skill_nodes.sim.push:Push",
    "plug": "skill_nodes.sim.plug:Plug",
}
"""The words that a procedure's `task` takes."""
_BATCHED = {
    "Jaco": ("Pick", "Catch", "Toss", "Hit", "KeepPick", "KeepCatch", "Serve"),
    "Walker": (
        *("Forward", "Backward", "Balance", "Jump", "Crawl"),
        *("Patrol", "Hurdle", "ObstacleCourse"),
    ),
}
_GRIDS = {
    "Mario": "mario:Mario",
    "Household": "household:Household",
    "GeneratedHousehold": "generator:generated_household",
}


def register_environments() -> None:
    """Let `gymnasium.make` and `make_vec` find IDs such as `skill_nodes/WalkerHurdle-v0`."""
    for robot, tasks in _BATCHED.items():
        for task in tasks:
            _register(
                robot + task,
                entry_point="skill_nodes.worlds.batched_envs:TaskEnv",
                vector_entry_point="skill_nodes.environments.task_group:make_task_vector_env",
                kwargs={"task": f"skill_nodes.sim.{robot.lower()}:{task}"},
            )
    for name, maker in _GRIDS.items():
        _register(name, entry_point=f"skill_nodes.sim.grids.{maker}")


def _register(name: str, **how: object) -> None:
    import gymnasium

    identifier = f"skill_nodes/{name}-v0"
    if identifier not in gymnasium.registry:
        gymnasium.register(identifier, **how)  # type: ignore[arg-type]
