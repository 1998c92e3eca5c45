from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from torchgail.demos.loading import load_demonstrations
from torchgail.errors import InputError


class RandomEnv(gym.Env):
    """Gives random observations of any space, and ends episodes after three steps."""

    def __init__(self, observation_space):
        self.observation_space = observation_space
        self.action_space = gym.spaces.Discrete(3, start=-1)
        self.given = []

    def observe(self):
        self.given.append(self.observation_space.sample())
        return self.given[-1]

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(len(self.given))
        self.steps = 0
        return self.observe(), {}

    def step(self, action):
        self.steps += 1
        return self.observe(), float(action), self.steps == 3, False, {}


@pytest.fixture
def env_with():
    return RandomEnv


@pytest.fixture
def samples():
    return Path(__file__).parent / "samples"


@pytest.fixture
def steps():
    """Two made-up CartPole episodes: four steps to a termination, then two to a time-out."""
    return {
        "observations": np.arange(24, dtype=np.float32).reshape(6, 4) / 8,
        "actions": np.array([0, 1, 1, 0, 1, 0]),
        "terminations": np.arange(6) == 3,
        "truncations": np.arange(6) == 5,
    }


@pytest.fixture
def refusal():
    """Load what must be refused, and return the message: one line that names the file."""

    def message(source, env="CartPole-v1", **options):
        with pytest.raises(InputError) as caught:
            load_demonstrations(source, env, **options)
        text = str(caught.value)
        assert "\n" not in text
        assert not isinstance(source, Path) or str(source) in text
        return text

    return message
