"""A small task in pixels, in each of the layouts that users have."""

from functools import partial

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import FrameStackObservation

from torchgail import record_demonstrations


class Spot(gym.Env):
    """Say in which third of a noisy picture a bright spot is. `shown` lays the picture out."""

    action_space = spaces.Discrete(3)

    def __init__(self, side=9, shown=lambda picture: picture):
        self.side, self.shown = side, shown
        self.observation_space = space_of(self.reset(seed=0)[0])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.picture(), {}

    def step(self, action):
        self.steps, reward = self.steps + 1, float(action == self.third)
        return self.picture(), reward, self.steps == 10, False, {}

    def picture(self):
        self.third, row = self.np_random.integers(3, size=2)
        pixels, size = self.np_random.integers(30, size=(self.side,) * 2, dtype="B"), self.side // 3
        pixels[row * size : (row + 1) * size, self.third * size : (self.third + 1) * size] = 255
        return self.shown(pixels)


def space_of(observation):
    if isinstance(observation, dict):
        return spaces.Dict({key: space_of(part) for key, part in observation.items()})
    high = 1 if observation.dtype == bool else 255
    return spaces.Box(0, high, observation.shape, observation.dtype)


def colour(picture, axis):
    return np.stack([picture // 2, picture, picture // 3], axis)


LAYOUTS = {
    "grey": Spot,
    "flags": partial(Spot, shown=lambda x: colour(x, -1) > 100),
    "floats": partial(Spot, 18, lambda x: x / np.float32(255)),
    "channels last": partial(Spot, 36, partial(colour, axis=-1)),
    "channels first": partial(Spot, 36, partial(colour, axis=0)),
    "stacked grey": lambda: FrameStackObservation(Spot(36), 4),
    "stacked colour": lambda: FrameStackObservation(Spot(9, partial(colour, axis=-1)), 2),
    "dict": partial(Spot, shown=lambda x: {"view": x, "back": x.T[:6], "fuel": np.ones(2)}),
}


def expert(_, env):
    return env.unwrapped.third


def shown_demos(make, episodes=10):
    return record_demonstrations(expert, make, episodes=episodes)
