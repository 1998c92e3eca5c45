"""Small environments of the kinds that users bring, each strict about how it is used."""

import multiprocessing
import os
import time

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Ladder(gym.Env):
    """Pays the number of the action. Its mask depends on the state, or is drawn afresh."""

    action_space = spaces.Discrete(4, start=1)

    def __init__(self, via="info", is_finite=False, is_random=False):
        self.via, self.is_finite, self.is_random = via, is_finite, is_random
        self.observation_space = spaces.Discrete(3) if is_finite else spaces.Box(0, 2, (1,))
        if via == "method":
            self.action_masks = lambda: self.mask.tolist()
        if via == "attribute":
            self.action_masks = None

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.observe()

    def step(self, action):
        assert self.mask[action - 1], "illegal action"
        self.steps += 1
        observation, info = self.observe()
        return observation, float(action), self.steps == 10, False, info

    def observe(self):
        state = int(self.np_random.integers(3))
        self.mask = np.arange(4) <= state + 1
        if self.is_random:
            self.mask = self.np_random.permutation(4) < 2
        self.mask &= self.steps < 10
        if self.via == "attribute":
            self.action_masks = self.mask
        info = {"action_mask": self.mask.astype(np.int8)} if self.via == "info" else {}
        return state if self.is_finite else np.float32([state]), info


def highest_legal(observation, action_mask):
    return int(np.flatnonzero(action_mask)[-1]) + 1


class Dials(gym.Env):
    """Shows a setting for each dial, and pays the share that the action matches."""

    def __init__(self, action_space, is_masked=False):
        self.action_space, self.is_masked = action_space, is_masked
        self.sizes = np.ravel(getattr(action_space, "nvec", np.full(action_space.shape, 2)))
        self.starts = getattr(action_space, "start", 0)
        self.observation_space = spaces.Box(-9, 9, action_space.shape)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.observe()

    def step(self, action):
        assert isinstance(action, np.ndarray)
        assert self.action_space.contains(action)
        digits = np.ravel(action - self.starts)
        assert not self.is_masked or (digits != self.forbidden).all(), "illegal action"
        reward, self.steps = float((digits == self.wanted).mean()), self.steps + 1
        observation, info = self.observe()
        return observation, reward, False, self.steps == 10, info

    def observe(self):
        self.wanted = self.np_random.integers(self.sizes)
        self.forbidden = (self.wanted + 1) % self.sizes
        masks = tuple(np.arange(n) != k for n, k in zip(self.sizes, self.forbidden, strict=True))
        shown = self.wanted.reshape(self.action_space.shape) + self.starts
        return shown.astype(np.float32), {"action_mask": masks} if self.is_masked else {}


def copy_dials(observation):
    return observation.astype(int)


class Tracked(gym.Wrapper):
    """CartPole that counts its open instances, and refuses a step outside an episode."""

    open_now = most_open = 0

    def __init__(self):
        super().__init__(gym.make("CartPole-v1", max_episode_steps=30))
        Tracked.open_now += 1
        Tracked.most_open = max(Tracked.most_open, Tracked.open_now)
        self.is_open, self.is_live = True, False

    def reset(self, **options):
        self.is_live = True
        return super().reset(**options)

    def step(self, action):
        assert self.is_open
        assert self.is_live
        result = super().step(action)
        self.is_live = not (result[2] or result[3])
        return result

    def close(self):
        Tracked.open_now -= self.is_open
        self.is_open = False


class Failing(gym.Wrapper):
    """CartPole that goes wrong in some way, for as long as the file `trigger` exists."""

    def __init__(self, fault, trigger):
        super().__init__(gym.make("CartPole-v1", disable_env_checker=True))
        self.fault, self.trigger = fault, trigger

    def step(self, action):
        observation, reward, *rest = super().step(action)
        fault = self.fault if os.path.exists(self.trigger) else None  # noqa: PTH110
        if fault == "exit" and multiprocessing.parent_process():
            os._exit(7)
        if fault == "raise":
            raise KeyError("no such sensor")
        if fault == "hang":
            time.sleep(60)
        if fault == "old step":
            return observation, reward, rest[0], {}
        return (
            observation[: 3 if fault == "shape" else 4],
            np.nan if fault == "no_reward" else reward,
            *rest,
        )
