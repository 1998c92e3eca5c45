"""Playing an expert's episodes."""

import copy
import inspect
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from torchgail.demos.demonstrations import Demonstrations, check_count
from torchgail.demos.opening import opened
from torchgail.demos.validation import check_demonstrations
from torchgail.environments import FALLBACK_TIME_LIMIT, Env, EnvSource, time_limit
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
        return check_demonstrations(Demonstrations.concatenate(played), instance)


def play_episodes(expert: Any, env: Env, *, seed: int = 0) -> Iterator[Demonstrations]:
    """Yield one episode after another, for as long as the caller asks."""
    check_count("seed", seed, least=0)
    spaces, act = Spaces.of(env), _actor(expert, seed)
    limit = time_limit(env) or FALLBACK_TIME_LIMIT
    observation, _ = env.reset(seed=int(seed))
    while True:
        # Copies, because some environments write every observation into one buffer.
        seen, rewards = [copy.deepcopy(observation)], []
        actions: list[int] = []
        terminated = truncated = False
        while not (terminated or truncated):
            actions.append(_valid_action(act(observation), spaces, env, len(actions)))
            observation, reward, terminated, truncated, _ = env.step(actions[-1])
            seen.append(copy.deepcopy(observation))
            rewards.append(float(reward))
            truncated = truncated or (len(actions) >= limit and not terminated)
        rows, is_last = spaces.stack(seen), np.arange(len(actions)) == len(actions) - 1
        yield Demonstrations(
            rows[:-1],
            np.array(actions, np.int64),
            terminations=is_last & bool(terminated),
            truncations=is_last & bool(truncated),
            rewards=np.array(rewards),
            next_observations=rows[1:],
        )
        observation, _ = env.reset()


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
