"""Playing an expert's episodes."""

import copy
import inspect
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from torchgail.demos.demonstrations import Demonstrations, check_count
from torchgail.demos.validation import blaming, checked
from torchgail.environments import FALLBACK_TIME_LIMIT, Env, EnvSource, describe, opened, time_limit
from torchgail.errors import InputError
from torchgail.spaces import Spaces, env_name, one_line


def record_demonstrations(
    expert: Any, env: EnvSource, *, episodes: int, seed: int = 0, min_steps: int = 0
) -> Demonstrations:
    """Record whole episodes until there are at least `episodes` and at least `min_steps` steps.

    Args:
        expert: A function from a raw observation to an action, or an object with `predict`.
        env: An environment, its id or a function that makes one.
        seed: Seeds the environment, and the expert if its `predict` takes `rng`.
    """
    check_count("episodes", episodes)
    check_count("min_steps", min_steps, least=0)
    with opened(env) as instance:
        played, steps = [], 0
        for episode in play_episodes(expert, instance, seed=seed):
            played.append(episode)
            steps += len(episode)
            if len(played) >= episodes and steps >= min_steps:
                break
        with blaming(f"The recording of {env_name(instance)}"):
            return checked(Demonstrations.concatenate(played), Spaces.of(instance))


class Recorder(gym.Wrapper[Any, Any, Any, Any]):
    """Keeps the episode under way."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.spaces, self.description = Spaces.of(env), describe(env)
        self.limit = time_limit(env) or FALLBACK_TIME_LIMIT

    @property
    def has_ended(self) -> bool:
        return any(self.ends)

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(**options)
        # Copies, because some environments write every observation into one buffer.
        self.seen, self.ends = [copy.deepcopy(observation)], (False, False)
        self.steps: list[tuple[Any, float]] = []
        return observation, info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.seen.append(copy.deepcopy(observation))
        self.steps.append((action, float(reward)))
        is_cut = truncated or (len(self.steps) >= self.limit and not terminated)
        self.ends = bool(terminated), bool(is_cut)
        return observation, reward, *self.ends, info

    def episode(self) -> Demonstrations:
        """Return the steps so far. Before their end, they are cut and have no return."""
        actions, rewards = map(np.array, zip(*self.steps, strict=True))
        rows = self.spaces.stack(self.seen[: len(actions) + 1])
        is_last = np.arange(len(actions)) == len(actions) - 1
        return Demonstrations(
            rows[:-1],
            actions.astype(np.int64),
            terminations=is_last & self.ends[0],
            truncations=is_last & (self.ends[1] or not self.has_ended),
            rewards=rewards,
            next_observations=rows[1:],
            episode_returns=None if self.has_ended else np.array([np.nan]),
            environment=self.description,
        )


def play_episodes(expert: Any, env: Env, *, seed: int = 0) -> Iterator[Demonstrations]:
    """Yield one episode after another, for as long as the caller asks."""
    check_count("seed", seed, least=0)
    recorder, act = Recorder(env), _actor(expert, seed)
    observation, _ = recorder.reset(seed=int(seed))
    while True:
        while not recorder.has_ended:
            action = _valid_action(act(observation), recorder.spaces, env, len(recorder.steps))
            observation = recorder.step(action)[0]
        yield recorder.episode()
        observation, _ = recorder.reset()


def _actor(expert: Any, seed: int) -> Callable[[Any], Any]:
    # `predict` comes first: a torch module is callable too, but on batches of inputs.
    act: Callable[..., Any] = getattr(expert, "predict", expert)
    if not callable(act):
        raise InputError(
            f"The expert is {one_line(repr(expert))[:80]}, expected a function from an "
            "observation to an action, or an object with a predict method."
        )
    if act is not expert and "rng" in inspect.signature(act).parameters:
        # default_rng(seed) would repeat the very numbers that the environment draws.
        return partial(act, rng=np.random.default_rng([seed, 1]))
    return act


def _valid_action(answer: Any, spaces: Spaces, env: Env, step: int) -> int:
    action = answer[0] if isinstance(answer, tuple) and len(answer) == 2 else answer  # SB3
    if hasattr(action, "item") and np.prod(action.shape) == 1:
        action = action.item()
    first, last = spaces.first_action, spaces.first_action + spaces.num_actions - 1
    if not isinstance(action, int | float) or not first <= action <= last or action % 1:
        raise InputError(
            f"The expert returned {one_line(repr(answer))[:80]} at step {step}, but "
            f"{env_name(env)} takes one whole number from {first} to {last}. "
            "Return an action that env.step accepts."
        )
    return int(action)
