"""Environments that no default was tuned on, and experts for them."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

LEFT, RIGHT, FORWARD = range(3)


class Catch(gym.Env):
    """Move a paddle under a falling ball, seeing only an 8x7 picture."""

    observation_space = spaces.Box(0, 255, (8, 7), np.uint8)
    action_space = spaces.Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.row, self.ball, self.paddle = 0, *self.np_random.integers(7, size=2)
        return self.picture(), {}

    def step(self, action):
        self.row, self.paddle = self.row + 1, min(max(self.paddle + action, 0), 6)
        landed = self.row == 6
        return self.picture(), float(landed and self.ball == self.paddle), landed, False, {}

    def picture(self):
        pixels = np.zeros((8, 7), np.uint8)
        pixels[self.row, self.ball] = pixels[7, self.paddle] = 255
        return pixels


class Thermostat(gym.Env):
    """Hold a slow heater at a set point. Kelvin, megawatts and pascals differ by 10⁸ in scale."""

    observation_space = spaces.Box(-np.inf, np.inf, (4,), np.float64)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.kelvin, self.goal = self.np_random.uniform(288, 298, 2)
        self.power = 0.001
        return self.readings(), {}

    def step(self, action):
        self.power += 0.3 * (0.002 * action - self.power)
        self.kelvin += (
            500 * self.power - 0.04 * (self.kelvin - 280) + self.np_random.normal(0, 0.05)
        )
        return self.readings(), -abs(self.kelvin - self.goal), False, False, {}

    def readings(self):
        return np.array([self.kelvin, self.goal, self.power, self.np_random.normal(101_325, 500)])


def catch_expert(pixels):
    return int(np.sign(pixels[:7].sum(0).argmax() - pixels[7].argmax()))


def thermostat_expert(readings):
    kelvin, goal, power, _ = readings
    return int(kelvin + 1_000 * (power - 0.001) < goal)


def empty_room_expert(observation):
    """Head for the south-east corner: east until the wall, then south."""
    is_blocked = observation["image"][3, 5, 0] == 2
    turns = {0: RIGHT, 1: LEFT, 2: LEFT, 3: RIGHT}
    direction = int(observation["direction"])
    return FORWARD if direction in (0, 1) and not is_blocked else turns[direction]


gym.register("Catch-v0", Catch)
gym.register("Thermostat-v0", Thermostat, max_episode_steps=100)
EXPERTS = {
    "Catch-v0": catch_expert,
    "Thermostat-v0": thermostat_expert,
    "MiniGrid-Empty-Random-6x6-v0": empty_room_expert,
}
