"""Resetting and stepping a user's environment, with checks on what it returns."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from torchgail.environments import Env, is_a, time_limit, wrappers
from torchgail.errors import EnvError, InputError
from torchgail.spaces import Array, Spaces, env_name, one_line
from torchgail.vectors import HOLDER

# Where an environment states no limit, its episodes may run this long. Atari's last up to 27,000.
EPISODE_CAP = 30_000


class Seen(NamedTuple):
    """What some environments returned. `masks` is None where none of them gave one."""

    rows: Array
    masks: Array | None
    terminated: Array
    truncated: Array
    rewards: Array


class Stepper:
    """One environment, and the mask of its latest observation."""

    def __init__(self, env: Env, spaces: Spaces) -> None:
        self.env, self.spaces = env, spaces
        self.has_method = env.has_wrapper_attr("action_masks")
        self.remaps = any(isinstance(x, gym.ActionWrapper) for x in wrappers(env))
        self.mask: Array | None = None
        self.has_ended = False

    def reset(self, holder: int = 0, **options: Any) -> tuple[Any, dict[str, Any]]:
        """Start an episode, which belongs to `holder` until the next reset through any stepper."""
        vars(self.env.unwrapped)[HOLDER] = holder
        try:
            result: Any = self.env.reset(**options)
        except TypeError as error:
            if "unexpected keyword argument 'seed'" not in str(error):
                raise
            raise self._outdated("reset(seed=, options=)", "(observation, info)") from error
        if (
            not isinstance(result, tuple)
            or len(result) != 2
            or not isinstance(result[1], Mapping | None)
        ):
            raise self._outdated("reset", "(observation, info)")
        self.has_ended = False
        self._read_mask(result[1] or {})
        return result

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        result = self.env.step(action)
        if len(result) != 5:
            raise self._outdated("step", "(observation, reward, terminated, truncated, info)")
        self.has_ended = result[2] or result[3]
        info = result[4] or {}
        if self.has_method or self.mask is not None or "action_mask" in info:
            self._read_mask(info)
        return result

    def is_held_by(self, holder: int) -> bool:
        return vars(self.env.unwrapped).get(HOLDER) == holder

    def _read_mask(self, info: Mapping[str, Any]) -> None:
        given = info.get("action_mask")
        if given is None and self.has_method:
            found = self.env.get_wrapper_attr("action_masks")
            given = found() if callable(found) else found
        if given is None or (self.remaps and is_a(self.env, "TaxiEnv")):
            self.mask = None
            return
        try:
            self.mask = self.spaces.actions.mask(given, may_be_empty=self.has_ended)
        except InputError as error:
            hint = " If a wrapper changes the actions, have it change the mask too." * self.remaps
            raise EnvError(f"{env_name(self.env)}: {error}{hint}") from None

    def _outdated(self, method: str, expected: str) -> EnvError:
        return EnvError(
            f"{env_name(self.env)}.{method} does not return {expected}. If it was written for the "
            "old gym, wrap it in shimmy.GymV21CompatibilityV0(env=...), or update it."
        )


@contextmanager
def blaming_env() -> Iterator[None]:
    """In mid-run, whatever cannot be used has come from the environment."""
    try:
        yield
    except EnvError:
        raise
    except InputError as error:
        raise EnvError(f"The environment went wrong. {error}") from error


def observed(observations: Sequence[Any], spaces: Spaces) -> Array:
    """Stack an environment's observations, or say how they differ from its space."""
    try:
        rows = spaces.stack(observations)
        if rows.shape[1:] == spaces.row_shape:
            return rows
        if rows.size == len(observations) == len(observations) * spaces.table_width:
            return rows.reshape(-1, *spaces.row_shape)
    except InputError as error:
        raise EnvError(str(error)) from None
    except (ValueError, TypeError, LookupError):
        pass
    wrong = next((x for x in observations if not _fits(x, spaces)), observations[0])
    shape = f" of shape {wrong.shape}" if hasattr(wrong, "shape") else ""
    raise EnvError(
        f"The environment returned the observation {one_line(repr(wrong))[:80]}{shape}, but its "
        f"observation_space has {spaces.outline}. Correct one or the other."
    )


def checked_reward(reward: Any) -> float:
    try:
        if math.isfinite(paid := float(reward.item() if hasattr(reward, "item") else reward)):
            return paid
    except (TypeError, ValueError):
        pass
    raise EnvError(
        f"The environment returned the reward {one_line(reward)[:40]}, expected a finite number. "
        "Correct it, or replace such rewards with gymnasium.wrappers.TransformReward."
    )


def stacked_rewards(rewards: Sequence[Any] | Array, *, are_read: bool) -> Array:
    """Imitation gets zeros, so that the true reward cannot leak into it."""
    return np.array(list(map(checked_reward, rewards))) if are_read else np.zeros(len(rewards))


def stacked_masks(masks: Sequence[Array | None], spaces: Spaces) -> Array | None:
    if all(mask is None for mask in masks):
        return None
    return np.array([spaces.actions.unmasked(1)[0] if mask is None else mask for mask in masks])


def episode_cap(env: Env) -> int:
    """Return the step at which an episode is cut if it has not ended by itself."""
    return max(time_limit(env) or 0, EPISODE_CAP)


def warn_of_cap(env: Env, cap: int) -> None:
    warnings.warn(
        f"An episode of {env_name(env)} was cut at the cap of {cap:,} steps, so its return covers "
        "only those. Set your own time limit with max_episode_steps or a TimeLimit wrapper.",
        stacklevel=1,
    )


def _fits(observation: Any, spaces: Spaces) -> bool:
    try:
        return all(np.shape(leaf.pick(observation)) == leaf.shape for leaf in spaces.leaves)
    except (ValueError, TypeError, LookupError):
        return False
