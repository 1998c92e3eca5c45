"""Playing an expert's episodes."""

import copy
import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import gymnasium as gym
import numpy as np

from torchgail.demos.demonstrations import Demonstrations, check_count
from torchgail.demos.validation import blaming, checked
from torchgail.environments import Env, EnvSource, describe, is_a, opened
from torchgail.errors import InputError
from torchgail.spaces import Spaces, env_name, one_line
from torchgail.stepping import (
    Stepper,
    checked_reward,
    episode_cap,
    observed,
    stacked_masks,
    warn_of_cap,
)


def record_demonstrations(
    expert: Any, env: EnvSource, *, episodes: int, seed: int = 0, min_steps: int = 0
) -> Demonstrations:
    """Record whole episodes until there are at least `episodes` and at least `min_steps` steps.

    Args:
        expert: A function from a raw observation to an action, or an object with `predict`. It is
            also given `action_mask` (or `action_masks`) and `env`, if it has such arguments.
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
        self.spaces, self.description, self.cap = Spaces.of(env), describe(env), episode_cap(env)
        self.stepper = Stepper(env, self.spaces)
        self.is_strict = not is_a(env, "TaxiEnv")  # Its mask marks only actions that do nothing.

    @property
    def has_ended(self) -> bool:
        return any(self.ends)

    def allows(self, action: Any) -> bool:
        mask = self.stepper.mask
        return mask is None or not self.is_strict or self.spaces.actions.allows(mask, action)

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = self.stepper.reset(**options)
        # Copies, because some environments write every observation into one buffer.
        self.seen, self.ends = [copy.deepcopy(observation)], (False, False)
        self.steps: list[tuple[Any, float, Any]] = []
        return observation, info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        mask, taken = self.stepper.mask, copy.copy(action)
        observation, reward, terminated, truncated, info = self.stepper.step(action)
        self.seen.append(copy.deepcopy(observation))
        self.steps.append((taken, checked_reward(reward), mask))
        if is_capped := len(self.steps) >= self.cap and not (terminated or truncated):
            warn_of_cap(self.env, self.cap)
        self.ends = bool(terminated), bool(truncated or is_capped)
        return observation, reward, *self.ends, info

    def episode(self) -> Demonstrations:
        """Return the steps so far. Before their end, they are cut and have no return."""
        actions, rewards, masks = zip(*self.steps, strict=True)
        rows = observed(self.seen[: len(actions) + 1], self.spaces)
        is_last = np.arange(len(actions)) == len(actions) - 1
        return Demonstrations(
            rows[:-1],
            np.array(actions, np.int64),
            terminations=is_last & self.ends[0],
            truncations=is_last & (self.ends[1] or not self.has_ended),
            rewards=np.array(rewards),
            next_observations=rows[1:],
            episode_returns=None if self.has_ended else np.array([np.nan]),
            environment=self.description,
            action_masks=stacked_masks(masks, self.spaces),
        )


def play_episodes(
    expert: Any, env: Env, *, seed: int = 0, deterministic: bool = False
) -> Iterator[Demonstrations]:
    """Yield one episode after another, for as long as the caller asks."""
    check_count("seed", seed, least=0)
    recorder = Recorder(env)
    act = _actor(expert, recorder.stepper, seed, deterministic)
    observation, _ = recorder.reset(seed=int(seed))
    while True:
        while not recorder.has_ended:
            observation = recorder.step(_valid_action(act(observation), recorder))[0]
        yield recorder.episode()
        observation, _ = recorder.reset()


def _actor(expert: Any, stepper: Stepper, seed: int, deterministic: bool) -> Callable[[Any], Any]:
    # `predict` comes first: a torch module is callable too, but on batches of inputs.
    act: Callable[..., Any] = getattr(expert, "predict", expert)
    if not callable(act):
        raise InputError(
            f"The expert is {one_line(repr(expert))[:80]}, expected a function from an "
            "observation to an action, or an object with a predict method."
        )
    named = {}
    with suppress(ValueError, TypeError):  # A built-in function may not show its signature.
        named = dict(list(inspect.signature(act).parameters.items())[1:])
    options: dict[str, Any] = (
        {"deterministic": True} if deterministic and "deterministic" in named else {}
    )
    if act is not expert and "rng" in named:
        # default_rng(seed) would repeat the very numbers that the environment draws.
        options["rng"] = np.random.default_rng([seed, 1])
    if "env" in named and named["env"].default is inspect.Parameter.empty:
        options["env"] = stepper.env
    mask_names = named.keys() & {"action_mask", "action_masks"}
    return lambda observation: act(
        observation, **options, **dict.fromkeys(mask_names, stepper.mask)
    )


def _valid_action(answer: Any, recorder: Recorder) -> Any:
    actions, action = recorder.spaces.actions, answer
    if isinstance(answer, tuple) and len(answer) == 2 and (not actions.shape or np.ndim(answer[0])):
        action = answer[0]  # Stable-Baselines3 returns its state too.
    numbers = np.asarray(action.tolist() if hasattr(action, "tolist") else action)
    if actions.contains(numbers) and recorder.allows(numbers):
        return actions.for_env(numbers)[0]
    returned = f"The expert returned {one_line(repr(answer))[:80]} at step {len(recorder.steps)}"
    if actions.contains(numbers):
        raise InputError(
            f"{returned}, which the action mask forbids. Give the expert an argument named "
            "action_mask, and choose among what that allows."
        )
    first, last = actions.starts[0], actions.starts[0] + actions.sizes[0] - 1
    expected = (
        one_line(recorder.action_space)
        if actions.shape
        else f"one whole number from {first} to {last}"
    )
    raise InputError(
        f"{returned}, but {env_name(recorder)} takes {expected}. "
        "Return an action that env.step accepts."
    )
