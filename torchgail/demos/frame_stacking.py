"""Stacking demonstrations of single frames, as the environment stacks its own."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import FlattenObservation, FrameStackObservation

from torchgail.demos.demonstrations import Demonstrations, positions
from torchgail.demos.rows import pack
from torchgail.environments import Env, wrappers
from torchgail.errors import InputError
from torchgail.spaces import Array, Spaces

Result = TypeVar("Result")
Stacker = FrameStackObservation[Any, Any]


def as_stacks_or_frames(env: Env, load: Callable[[Env], Result]) -> tuple[Result, Stacker | None]:
    """Load for `env`. If that fails and it stacks frames, load for what its stacker wraps."""
    try:
        return load(env), None
    except InputError as error:
        if (stacker := _stacker(env)) is None:
            raise
        try:
            return load(stacker.env), stacker
        except InputError as other:
            raise InputError(f"{error} Taken as single frames: {other}") from None


def _stacker(env: Env) -> Stacker | None:
    for wrapper in wrappers(env):
        if isinstance(wrapper, FrameStackObservation):
            return wrapper
        is_box = isinstance(wrapper.env.observation_space, gym.spaces.Box)
        is_same = wrapper.observation_space is wrapper.env.observation_space
        is_neutral = is_same and not isinstance(wrapper, gym.ObservationWrapper)
        if not (is_neutral or (type(wrapper) is FlattenObservation and is_box)):
            break
    return None


def stacked(demos: Demonstrations, stacker: Stacker | None, env: Env) -> Demonstrations:
    if stacker is None:
        return demos
    if not demos.has_boundaries or demos.times is not None:
        raise InputError(
            "stacking needs whole episodes with their boundaries. Give those, and subsample them "
            "while loading."
        )
    single, times = Spaces.of(stacker.env), positions(demos.episode_lengths)[:, None]
    spaces = Spaces.of(env)
    ages = np.arange(stacker.stack_size)[::-1]
    frames = demos.observations[np.arange(len(demos))[:, None] - np.minimum(ages, times)]
    if stacker.padding_type != "reset":
        frames[ages > times] = single.stack([stacker.padding_value])[0]

    def rows(stacks: Array) -> Array:
        if not spaces.is_nested:
            return stacks.reshape(len(stacks), *spaces.row_shape)
        return pack({leaf: leaf.column(stacks) for leaf in single.leaves})

    following = demos.next_observations
    if following is not None:
        following = rows(np.concatenate([frames[:, 1:], following[:, None]], axis=1))
    return replace(demos, observations=rows(frames), next_observations=following)
