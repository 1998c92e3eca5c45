"""Noisy pixel tasks that no default was tuned on, with their experts."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class NoisyCatch(gym.Env):
    """Catch falling balls for 200 steps, in 32×32 grey pixels with noise behind them."""

    observation_space = spaces.Box(0, 255, (32, 32), np.uint8)
    action_space = spaces.Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.row, self.ball, self.paddle = 0, *self.np_random.integers(16, size=2)
        return self.picture(), {}

    def step(self, action):
        self.row, self.paddle = self.row + 1, min(max(self.paddle + action, 0), 15)
        is_caught = self.row == 15 and abs(self.ball - self.paddle) <= 1
        if self.row == 15:
            self.row, self.ball = 0, self.np_random.integers(16)
        return self.picture(), float(is_caught), False, False, {}

    def picture(self):
        cells = np.zeros((16, 16), np.uint8)
        cells[self.row, self.ball] = cells[15, max(self.paddle - 1, 0) : self.paddle + 2] = 215
        return cells.repeat(2, 0).repeat(2, 1) + self.np_random.integers(
            40, size=(32, 32), dtype="B"
        )


class Forage(gym.Env):
    """Walk to one green berry after another, past a red one, in 3×24×24 floats with noise."""

    observation_space = spaces.Box(-np.inf, np.inf, (3, 24, 24), np.float32)
    action_space = spaces.Discrete(4)
    MOVES = np.array([[-1, 0], [1, 0], [0, -1], [0, 1]])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.red, self.green, self.walker = self.np_random.integers(8, size=(3, 2))
        return self.picture(), {}

    def step(self, action):
        self.walker = (self.walker + self.MOVES[action]).clip(0, 7)
        if is_found := (self.walker == self.green).all():
            self.red, self.green = self.np_random.integers(8, size=(2, 2))
        return self.picture(), float(is_found), False, False, {}

    def picture(self):
        cells = np.zeros((3, 8, 8), np.float32)
        cells[range(3), *np.transpose([self.red, self.green, self.walker])] = 1
        noise = self.np_random.standard_normal((3, 24, 24), np.float32)
        return cells.repeat(3, 1).repeat(3, 2) + 0.1 * noise


def catch_expert(_, env):
    return int(np.sign(env.unwrapped.ball - env.unwrapped.paddle))


def forage_expert(_, env):
    game = env.unwrapped
    return int(np.square(game.walker + game.MOVES - game.green).sum(1).argmin())


gym.register("NoisyCatch-v0", NoisyCatch, max_episode_steps=200)
gym.register("Forage-v0", Forage, max_episode_steps=200)
EXPERTS = {"NoisyCatch-v0": catch_expert, "Forage-v0": forage_expert}
