"""The clock and the stopping rule, for both sides. It runs in either side's environment."""

import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import gymnasium as gym

Act = Callable[[list[Any]], Any]  # Sampled actions for a list of observations.
Progress = Iterator[tuple[Callable[[int], Act], int]]  # Each round: a seeded policy, env steps.


class Result(NamedTuple):
    reached: bool
    seconds: float
    env_steps: int


def make_env(env_id: str) -> gym.Env:
    return gym.make(env_id, max_episode_steps=gym.spec(env_id).max_episode_steps or 200)


def mean_return(act: Act, envs: list[gym.Env], seed: int) -> float:
    live = {env: env.reset(seed=seed + i)[0] for i, env in enumerate(envs)}
    total = 0.0
    while live:
        for env, action in zip(list(live), act(list(live.values())), strict=True):
            live[env], reward, terminated, truncated, _ = env.step(int(action))
            total += float(reward)
            if terminated or truncated:
                del live[env]
    return total / len(envs)


class Lap(NamedTuple):
    steps_a_second: float
    env_steps: int
    mean_return: float


def lap(progress: Progress, make: Callable[[], gym.Env], seconds: float, seed: int) -> Lap:
    """Train for this many CPU seconds, building the learner included, and play 100 episodes."""
    started = time.process_time()
    while (spent := time.process_time() - started) < seconds:
        policy, steps = next(progress)
    first = 1_000_000 * (seed + 1)
    return Lap(
        steps / spent, steps, mean_return(policy(first), [make() for _ in range(100)], first)
    )


def race(progress: Progress, env_id: str, target: float, cap: float, seed: int) -> Result:
    """Train until 20 episodes reach the target and 50 more confirm it, or for `cap` CPU seconds.

    The clock runs only inside `progress`, which builds the learner in its first round.
    """
    envs = [make_env(env_id) for _ in range(50)]
    seconds = next_check = 0.0
    rounds = 0
    while True:
        started = time.process_time()
        policy, steps = next(progress)
        seconds += time.process_time() - started
        rounds += 1
        if seconds >= cap:
            return Result(False, cap, steps)
        if rounds < next_check:
            continue
        next_check = rounds * 1.05  # By round, not by clock, so that a seed repeats.
        first = 1_000_000 * (seed + 1) + 100 * rounds
        trials = ((envs[:20], first), (envs, first + 20))
        if all(mean_return(policy(start), some, start) >= target for some, start in trials):
            return Result(True, seconds, steps)
