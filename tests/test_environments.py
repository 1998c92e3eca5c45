"""Making environments and finding their time limits."""

import math
from types import SimpleNamespace

import gymnasium as gym
import pytest

from tests.truth import random_env
from torchgail import InputError
from torchgail.environments import make_env, time_limit


def test_an_id_takes_arguments_and_an_instance_is_kept():
    env = make_env("FrozenLake-v1", map_name="8x8")
    assert env.observation_space.n == 64
    assert make_env(env) is make_env(lambda: env) is env


@pytest.mark.parametrize(
    ("source", "kwargs", "message"),
    [
        ("Nowhere-v0", {}, "registered Gymnasium id"),
        ("no_such_module:Maze-v0", {}, "no_such_module"),
        ("FrozenLake-v1", {"size": 3}, "Correct the environment's arguments"),
        (SimpleNamespace(action_space=None), {}, "shimmy.GymV21CompatibilityV0"),
        (None, {}, "Expected a gymnasium.Env"),
    ],
)
def test_what_cannot_be_made_is_explained_in_one_line(source, kwargs, message):
    with pytest.raises(InputError, match=message) as error:
        make_env(source, **kwargs)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: gym.make("CartPole-v1"), 500),
        (lambda: gym.make("CliffWalking-v1"), None),
        (lambda: gym.make("torchgail/Garnet-v0"), 100),
        (lambda: gym.wrappers.TimeLimit(gym.make("CartPole-v1"), 900), 500),
        (lambda: gym.wrappers.TimeLimit(random_env(0, max_steps=7), 9), 7),
        (lambda: random_env(0, max_steps=math.inf), None),
        (lambda: type("Robot", (gym.Env,), {"max_steps": 10})(), None),
        (lambda: gym.make("minigrid:MiniGrid-Empty-5x5-v0"), 100),
        (lambda: make_env(gym.make_vec("CartPole-v1")), 500),
    ],
)
def test_the_time_limit_is_the_tightest_one_stated(make, limit):
    assert time_limit(make()) == limit
