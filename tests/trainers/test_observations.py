"""Every kind of observation goes through every trainer, and through saving and loading."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from tests.parts import TRAINERS, SpaceEnv, tiny_trainer
from torchgail import load_policy, load_reward, record_demonstrations

SPACES = {
    "scalar": spaces.Box(-1, 1, ()),
    "vector": spaces.Box(-1e4, 1e4, (3,), np.float64),
    "image": spaces.Box(0, 255, (4, 4, 3), np.uint8),
    "discrete": spaces.Discrete(5, start=-2),
    "multi-discrete": spaces.MultiDiscrete([3, 2], start=[1, -1]),
    "large-multi-discrete": spaces.MultiDiscrete([[20, 20], [20, 20]]),
    "multi-binary": spaces.MultiBinary((2, 2)),
    "tuple": spaces.Tuple([spaces.Discrete(3, start=1), spaces.MultiBinary(2)]),
    "dict": spaces.Dict(
        body=spaces.Tuple([spaces.Box(0, 1, ()), spaces.Discrete(2)]), view=spaces.Box(0, 1, (2, 2))
    ),
}


def check_training_and_saving(make, algo, action, folder):
    """Train towards an expert with one action, and require the loaded policy to favour it."""
    demos = record_demonstrations(lambda _: action, make, episodes=3, min_steps=150)
    trainer = tiny_trainer(make, demos, algo).train(4)
    trainer.policy.save(folder / "policy.npz")
    trainer.reward.save(folder / "reward.npz")
    policy, reward, env = load_policy(folder), load_reward(folder), make()
    raw = [env.reset(seed=seed)[0] for seed in range(8)]
    np.testing.assert_array_equal(policy.probs(raw), trainer.policy.probs(raw))
    assert reward.predict(raw[0], action) == trainer.reward.predict(raw[0], action)
    assert env.action_space.contains(policy.predict(raw[0]))
    assert policy.probs(demos.observations).mean(0).argmax() == action - env.action_space.start


@pytest.mark.parametrize("algo", TRAINERS)
@pytest.mark.parametrize("name", SPACES)
def test_any_observations_and_actions_that_start_at_5(name, algo, tmp_path):
    check_training_and_saving(partial(SpaceEnv, SPACES[name]), algo, 7, tmp_path)


@pytest.mark.filterwarnings("ignore:The observation field 'mission'")
@pytest.mark.parametrize("algo", TRAINERS)
def test_minigrid(algo, tmp_path):
    pytest.importorskip("minigrid")
    make = partial(gym.make, "MiniGrid-Empty-5x5-v0", max_steps=8)
    check_training_and_saving(make, algo, 1, tmp_path)
