"""Run `imitation`'s GAIL on a MinAtar game for some CPU seconds, and print one JSON line.

images.py runs this in the peer's own environment. Its networks are torchgail's: 16 filters of 3×3
and 128 units. PPO's actor and critic share theirs, which is the quickest.
"""

import argparse
import contextlib
import json
import sys
import tempfile
from dataclasses import replace
from functools import partial

import gymnasium as gym
import torch
from imitation.rewards.reward_nets import RewardNet
from minatar.gym import BaseEnv
from peer_gail import FAST, gail_rounds, load_demos
from race import lap
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv
from torch import nn

BEST = replace(FAST, n_envs=32, n_steps=64, batch_size=256, n_epochs=4, learning_rate=2e-3)


class Features(BaseFeaturesExtractor):
    def __init__(self, space: gym.spaces.Box) -> None:
        super().__init__(space, 128)
        self.convolution = nn.Conv2d(space.shape[-1], 16, 3)
        self.dense = nn.Sequential(nn.Linear(16 * 8 * 8, 128), nn.LayerNorm(128), nn.ReLU())

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        maps = self.convolution(images.permute(0, 3, 1, 2)).relu()
        return self.dense(maps.permute(0, 2, 3, 1).flatten(1))


class ConvReward(RewardNet):
    def __init__(self, observation_space: gym.spaces.Box, action_space: gym.Space) -> None:
        super().__init__(observation_space, action_space)
        self.network = nn.Sequential(Features(observation_space), nn.Linear(128, action_space.n))

    def forward(self, state, action, next_state, done) -> torch.Tensor:
        return (self.network(state) * action).sum(1)


def make_game(game: str) -> gym.Env:
    return gym.wrappers.TimeLimit(BaseEnv(game, use_minimal_action_set=True), 1000)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game")
    parser.add_argument("demos")
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--settings", type=json.loads, default={}, help="Changes, as JSON.")
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.optim.Adam([torch.zeros(1)])  # The first optimiser triggers a slow import inside torch.
    settings, make = replace(BEST, **args.settings), partial(make_game, args.game)
    venv = DummyVecEnv([make] * settings.n_envs)
    demos = load_demos(args.demos, venv.action_space.n)
    policy = {"features_extractor_class": Features, "net_arch": []}
    with tempfile.TemporaryDirectory() as log_dir, contextlib.redirect_stdout(sys.stderr):
        progress = gail_rounds(venv, demos, ConvReward, policy, args.seed, settings, log_dir)
        result = lap(progress, make, args.seconds, args.seed)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
