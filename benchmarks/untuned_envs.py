"""Environments that no default was tuned on, and experts for them."""

from collections import deque

import gymnasium as gym
import numpy as np
from gymnasium import spaces

LEFT, RIGHT, FORWARD, PICK_UP, _, TOGGLE = range(6)
EMPTY, DOOR, KEY, GOAL, AGENT = 1, 4, 5, 8, 10  # MiniGrid's objects.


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


class Dispatch(gym.Env):
    """Send each job to one of six machines, of which the busy ones raise an error.

    The observation is the job's kind and each machine's speed. Only the mask shows which are busy.
    """

    observation_space = spaces.Box(0, 1, (7,))
    action_space = spaces.Discrete(6)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.speeds, self.busy_for = self.np_random.random(6), np.zeros(6, int)
        return self.next_job()

    def step(self, action):
        if self.busy_for[action]:
            raise ValueError(f"Machine {action} is busy.")
        reward = dispatch_scores(self.seen)[action]
        self.busy_for[action] = self.np_random.integers(1, 5)
        self.busy_for = (self.busy_for - 1).clip(min=0)
        observation, info = self.next_job()
        return observation, reward, False, False, info

    def next_job(self):
        self.seen = np.append(self.speeds, self.np_random.integers(2)).astype(np.float32)
        return self.seen, {"action_mask": self.busy_for == 0}


class Mixer(gym.Env):
    """Hold ten leaking, coupled tanks at their levels, with five settings of each valve."""

    observation_space = spaces.Box(-np.inf, np.inf, (10,))
    action_space = spaces.MultiDiscrete([5] * 10)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.errors = self.np_random.uniform(-1, 1, 10)
        return self.errors.astype(np.float32), {}

    def step(self, action):
        self.errors += 0.1 * (action - 2) + 0.05 * np.roll(self.errors, 1)
        self.errors += self.np_random.normal(0, 0.08, 10)
        return self.errors.astype(np.float32), -np.abs(self.errors).mean(), False, False, {}


def dispatch_scores(observation):
    """Jobs of one kind want a quick machine, and those of the other a slow and careful one."""
    return 1 - observation[:6] if observation[6] else observation[:6]


def dispatch_expert(observation, action_mask):
    return int(np.where(action_mask, dispatch_scores(observation), -1).argmax())


def mixer_expert(errors):
    return np.clip(np.rint(2 - 10 * errors), 0, 4).astype(int)


def catch_expert(pixels):
    return int(np.sign(pixels[:7].sum(0).argmax() - pixels[7].argmax()))


def thermostat_expert(readings):
    kelvin, goal, power, _ = readings
    return int(kelvin + 1_000 * (power - 0.001) < goal)


def door_key_expert(grid):
    """Fetch the key, open the door and walk to the goal, by the shortest turns and moves."""
    kinds, states = grid[..., 0], grid[..., 2]
    if (kinds == KEY).any():
        wanted, action = kinds == KEY, PICK_UP
    elif ((kinds == DOOR) & (states > 0)).any():
        wanted, action = kinds == DOOR, TOGGLE
    else:
        wanted, action = kinds == GOAL, FORWARD
    ((x, y),) = np.argwhere(kinds == AGENT)
    queue, seen = deque([(x, y, int(states[x, y]), None)]), set()
    while True:
        x, y, heading, first = queue.popleft()
        ahead = x + (1, 0, -1, 0)[heading], y + (0, 1, 0, -1)[heading]
        if wanted[ahead]:
            return action if first is None else first
        moves = {LEFT: (x, y, (heading - 1) % 4), RIGHT: (x, y, (heading + 1) % 4)}
        if kinds[ahead] in (EMPTY, AGENT) or (kinds[ahead] == DOOR and not states[ahead]):
            moves = {FORWARD: (*ahead, heading)} | moves
        for move, place in moves.items():
            if place not in seen:
                seen.add(place)
                queue.append((*place, move if first is None else first))


def empty_room_expert(observation):
    """Head for the south-east corner: east until the wall, then south."""
    is_blocked = observation["image"][3, 5, 0] == 2
    turns = {0: RIGHT, 1: LEFT, 2: LEFT, 3: RIGHT}
    direction = int(observation["direction"])
    return FORWARD if direction in (0, 1) and not is_blocked else turns[direction]


gym.register("Catch-v0", Catch)
gym.register("Thermostat-v0", Thermostat, max_episode_steps=100)
gym.register("Dispatch-v0", Dispatch, max_episode_steps=50)
gym.register("Mixer-v0", Mixer, max_episode_steps=50)
EXPERTS = {
    "Catch-v0": catch_expert,
    "Thermostat-v0": thermostat_expert,
    "MiniGrid-Empty-Random-6x6-v0": empty_room_expert,
}
