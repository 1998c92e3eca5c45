"""Time `imitation` 1.0.1's GAIL, tuned for each task, and print one JSON line a seed.

speed.py runs this in the peer's own environment, which has Gymnasium 0.29 and so the older ids.
"""

import argparse
import contextlib
import json
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import gymnasium as gym
import numpy as np
import torch
from imitation.algorithms.adversarial.gail import GAIL
from imitation.data.rollout import flatten_trajectories
from imitation.data.types import Trajectory, Transitions
from imitation.rewards.reward_nets import BasicRewardNet, RewardNet
from imitation.util import logger
from imitation.util.networks import RunningNorm
from race import Act, Progress, make_env, race
from seals.util import AbsorbAfterDoneWrapper
from stable_baselines3 import PPO
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import DummyVecEnv


@dataclass(frozen=True)
class Settings:
    """The defaults are the values in the peer's GAIL tutorial."""

    n_envs: int = 8
    n_steps: int = 2048
    batch_size: int = 64
    n_epochs: int = 5
    learning_rate: float = 4e-4
    gamma: float = 0.95
    ent_coef: float = 0.0
    demo_batch_size: int = 1024
    replay_capacity: int | None = 512
    disc_updates: int = 8
    disc_learning_rate: float = 1e-3
    running_norm: bool = True
    horizon: int = 0  # If set, train on episodes of this fixed length, as the peer advises.


FAST = Settings(
    n_envs=64,
    n_steps=32,
    batch_size=512,
    learning_rate=3e-3,
    demo_batch_size=256,
    replay_capacity=None,
    disc_updates=4,
    disc_learning_rate=3e-3,
)
BEST = {
    "CartPole-v1": FAST,
    "Acrobot-v1": replace(FAST, horizon=150),
    "MountainCar-v0": replace(
        FAST, n_envs=32, n_steps=64, batch_size=256, learning_rate=2e-3, disc_learning_rate=1e-3
    ),
    "FrozenLake8x8-v1": replace(FAST, gamma=0.8),
    "Taxi-v3": replace(FAST, gamma=0.5, disc_learning_rate=1e-2, horizon=25),
    "CliffWalking-v0": replace(FAST, gamma=0.5, disc_learning_rate=1e-2),
}


def training_env(env_id: str, horizon: int) -> gym.Env:
    env = make_env(env_id)
    if horizon:
        return gym.wrappers.TimeLimit(AbsorbAfterDoneWrapper(env.unwrapped), horizon)
    return env


def load_demos(path: str, n_actions: int, horizon: int = 0) -> Transitions:
    """Split the file into episodes; with a horizon, pad them as the training env does."""
    data, rng = dict(np.load(path)), np.random.default_rng(0)
    stops = np.flatnonzero(data["terminations"] | data["truncations"]) + 1
    episodes = []
    for start, stop in pairwise([0, *stops]):
        pad = max(horizon - (stop - start), 0)
        final = data["next_observations"][[stop - 1] * (pad + 1)]
        obs = np.concatenate([data["observations"][start:stop], final])
        acts = np.concatenate([data["actions"][start:stop], rng.integers(n_actions, size=pad)])
        episodes.append(Trajectory(obs, acts, infos=None, terminal=True))
    return flatten_trajectories(episodes)


def train_gail(env_id: str, path: str, seed: int, s: Settings, log_dir: str) -> Progress:
    venv = DummyVecEnv([lambda: training_env(env_id, s.horizon)] * s.n_envs)
    demos = load_demos(path, venv.action_space.n, s.horizon)
    make_reward = partial(
        BasicRewardNet, normalize_input_layer=RunningNorm if s.running_norm else None
    )
    yield from gail_rounds(venv, demos, make_reward, {}, seed, s, log_dir)


def gail_rounds(
    venv: DummyVecEnv,
    demos: Transitions,
    make_reward: Callable[[gym.Space, gym.Space], RewardNet],
    policy_options: dict,
    seed: int,
    s: Settings,
    log_dir: str,
) -> Progress:
    ppo = PPO(
        "MlpPolicy",
        venv,
        n_steps=s.n_steps,
        batch_size=s.batch_size,
        n_epochs=s.n_epochs,
        learning_rate=s.learning_rate,
        gamma=s.gamma,
        ent_coef=s.ent_coef,
        policy_kwargs=policy_options,
        seed=seed,
        device="cpu",
    )
    trainer = GAIL(
        demonstrations=demos,
        demo_batch_size=min(s.demo_batch_size, len(demos)),
        venv=venv,
        gen_algo=ppo,
        reward_net=make_reward(venv.observation_space, venv.action_space),
        gen_replay_buffer_capacity=s.replay_capacity,
        n_disc_updates_per_round=s.disc_updates,
        disc_opt_kwargs={"lr": s.disc_learning_rate},
        allow_variable_horizon=True,
        custom_logger=logger.configure(log_dir, format_strs=[]),
    )
    while True:
        trainer.train(s.n_envs * s.n_steps)
        yield partial(seeded, ppo.policy), ppo.num_timesteps


def seeded(policy: BasePolicy, seed: int) -> Act:
    """Sample actions without touching the random stream of training."""
    rng = np.random.default_rng(seed)

    def act(observations: list) -> np.ndarray:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(int(rng.integers(2**31)))
            return policy.predict(np.array(observations), deterministic=False)[0]

    return act


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("env")
    parser.add_argument("demos")
    parser.add_argument("--target", type=float, required=True)
    parser.add_argument("--cap", type=float, required=True)
    parser.add_argument("--seeds", type=int, required=True)
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.optim.Adam([torch.zeros(1)])  # The first optimiser triggers a slow import inside torch.
    for seed in range(args.seeds):
        with tempfile.TemporaryDirectory() as log_dir, contextlib.redirect_stdout(sys.stderr):
            progress = train_gail(args.env, args.demos, seed, BEST[args.env], log_dir)
            result = race(progress, args.env, args.target, args.cap, seed)
        print(json.dumps(result))


if __name__ == "__main__":
    main()
