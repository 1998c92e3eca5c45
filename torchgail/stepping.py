"""Resetting and stepping a user's environment, with checks on what it returns."""

import math
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from torchgail.environments import Env, time_limit
from torchgail.errors import EnvError, InputError
from torchgail.spaces import Array, Spaces, env_name, one_line

# Where an environment states no limit, its episodes may run this long. Atari's last up to 27,000.
EPISODE_CAP = 30_000
_HOLDER = "_torchgail_holder"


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
        has_method = env.has_wrapper_attr("action_masks")
        self.ask = env.get_wrapper_attr("action_masks") if has_method else None
        self.mask: Array | None = None
        self.has_ended = False

    def reset(self, holder: int = 0, **options: Any) -> tuple[Any, dict[str, Any]]:
        """Start an episode, which belongs to `holder` until the next reset through any stepper."""
        vars(self.env.unwrapped)[_HOLDER] = holder
        result: Any = self.env.reset(**options)
        if not isinstance(result, tuple) or len(result) != 2 or not hasattr(result[1], "get"):
            raise self._outdated("reset", "(observation, info)")
        self.has_ended = False
        self._read_mask(result[1])
        return result

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        result = self.env.step(action)
        if len(result) != 5:
            raise self._outdated("step", "(observation, reward, terminated, truncated, info)")
        self.has_ended = result[2] or result[3]
        if self.ask is not None or self.mask is not None or "action_mask" in result[4]:
            self._read_mask(result[4])
        return result

    def is_held_by(self, holder: int) -> bool:
        return vars(self.env.unwrapped).get(_HOLDER) == holder

    def _read_mask(self, info: dict[str, Any]) -> None:
        given = info.get("action_mask")
        if given is None and self.ask is not None:
            given = self.ask() if callable(self.ask) else self.ask
        try:
            self.mask = (
                None
                if given is None
                else self.spaces.actions.mask(given, may_be_empty=self.has_ended)
            )
        except InputError as error:
            raise EnvError(f"{env_name(self.env)}: {error}") from None

    def _outdated(self, method: str, expected: str) -> EnvError:
        return EnvError(
            f"{env_name(self.env)}.{method} does not return {expected}. If it was written for the "
            "old gym, wrap it in shimmy.GymV21CompatibilityV0(env=...), or update it."
        )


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
