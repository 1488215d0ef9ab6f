"""Steps and CPU time to 90% success on the Fetch tasks, beside Stable-Baselines3's SAC+HER.

gymnasium-robotics 1.4.2 needs mujoco 3.11, so run this in an environment that has those two and
this package's extra `train`. Evaluation is not timed, for either side.
"""

import time
from dataclasses import replace
from statistics import fmean, median

import gymnasium
import torch

from benchmarks.learning import learn, make_parser, write_procedure
from skill_nodes.learning.reinforcement.config import DdpgConfig

_SHARED = DdpgConfig(
    relative_goals=True,
    hindsight="future",
    discount=0.95,
    evaluation_episodes=50,
    target_success=0.9,
)
_REACH = replace(
    _SHARED,
    steps=10_000,
    hidden=(64, 64),
    batch_size=128,
    learning_rate=3e-3,
    target_rate=0.05,
    updates_per_step=1,
    environments=1,
    warmup=250,
    evaluate_every=250,
    evaluation_episodes=20,
)
_OBJECTS = replace(
    _SHARED,
    seek=True,
    hidden=(128, 128, 128),
    action_cost=0.004,
    target_rate=0.05,
    updates_per_step=1,
    evaluation_episodes=30,
    # One evaluation of many reaches 90% by luck, so go on past it for the model that is scored.
    target_success=1.0,
)
CONFIGS = {
    "FetchReach": _REACH,
    "FetchPush": replace(_OBJECTS, steps=70_000, warmup=15_000, evaluate_every=5000),
    "FetchPickAndPlace": replace(_OBJECTS, steps=350_000, warmup=20_000, evaluate_every=10_000),
}
# What is commonly used for these tasks; the rest are Stable-Baselines3's defaults.
USUAL = replace(_REACH, hidden=(256,) * 3, batch_size=256, learning_rate=1e-3, target_rate=0.005)


def baseline(environment: str, config: DdpgConfig) -> tuple[float, float]:
    """Steps and CPU seconds until Stable-Baselines3 reaches the target, or runs out of steps."""
    from stable_baselines3 import SAC, HerReplayBuffer
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecNormalize

    torch.set_num_threads(1)
    normalized = VecNormalize(make_vec_env(lambda: gymnasium.make(environment)), norm_reward=False)
    model = SAC(
        "MultiInputPolicy",
        normalized,
        replay_buffer_class=HerReplayBuffer,
        learning_starts=config.warmup,
        learning_rate=config.learning_rate,
        batch_size=config.batch_size,
        tau=config.target_rate,
        gamma=config.discount,
        policy_kwargs={"net_arch": list(config.hidden)},
        seed=config.seed,
    )
    env = gymnasium.make(environment)

    def succeeds(seed: int) -> bool:
        (observation, _), truncated = env.reset(seed=seed), False
        while not truncated:
            action, _ = model.predict(normalized.normalize_obs(observation), deterministic=True)
            observation, _, _, truncated, info = env.step(action)
        return bool(info["is_success"])

    seconds = 0.0
    while model.num_timesteps < config.steps:
        began = time.process_time()
        model.learn(config.evaluate_every, reset_num_timesteps=False)
        seconds += time.process_time() - began
        if fmean(map(succeeds, range(config.evaluation_episodes))) >= config.target_success:
            return model.num_timesteps, seconds
    return float("inf"), float("inf")


def main() -> None:
    parser = make_parser(__doc__, seeds=(0, 1, 2))
    parser.add_argument("task", choices=CONFIGS)
    request = parser.parse_args()
    environment = f"gymnasium_robotics:{request.task}-v4"
    procedure = write_procedure(request.out / f"{request.task}.yaml", environment)

    def ours(_: str, config: DdpgConfig) -> tuple[float, float]:
        figures = learn(
            procedure, "act", request.out / f"{request.task}_{config.seed}.onnx", config
        )
        good = (row for row in figures["history"] if row["success"] >= _SHARED.target_success)
        return next(((row["steps"], row["cpu_seconds"]) for row in good), (float("inf"),) * 2)

    contenders = {"skill-nodes": (ours, CONFIGS[request.task])}
    if request.task == "FetchReach":
        contenders["Stable-Baselines3, usual settings"] = baseline, USUAL
        contenders["Stable-Baselines3, our settings"] = baseline, _REACH
    for name, (run, config) in contenders.items():
        costs = [run(environment, replace(config, seed=seed)) for seed in request.seeds]
        steps, seconds = map(median, zip(*costs, strict=True))
        each = ", ".join(f"{count} in {spent:.1f} s" for count, spent in costs)
        print(f"{name}: median {steps} steps, {seconds:.1f} CPU s ({each})", flush=True)


if __name__ == "__main__":
    main()
