"""The one owner of an action space.

An action takes two forms:

- raw: what `env.step` takes;
- columns: where it lies among a network's outputs. `Discrete`, and a product of few actions, is one
  joint choice, int64 [n]. A larger product is factored: each of its k parts is a choice of its own,
  with its own columns, int64 [n, k]. Values of a factored action are the mean over its parts.

A mask has one flag for each value of each part, end to end, as in sb3-contrib.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from torchgail.errors import InputError

Array = NDArray[Any]

MAX_JOINT_ACTIONS = 64


@dataclass(frozen=True)
class Actions:
    """The number of values and the lowest one of each part, and the shape of a raw action."""

    sizes: tuple[int, ...]
    starts: tuple[int, ...]
    shape: tuple[int, ...] = ()
    dtype: str = "int64"

    @classmethod
    def of(cls, space: gym.Space[Any]) -> Self | None:
        sizes: Any
        if isinstance(space, gym.spaces.Discrete):
            return cls((int(space.n),), (int(space.start),))
        if isinstance(space, gym.spaces.MultiDiscrete):
            sizes, starts = space.nvec, space.start
        elif isinstance(space, gym.spaces.MultiBinary):
            sizes, starts = np.full(space.shape, 2), np.zeros(space.shape, int)
        else:
            return None
        flat_sizes, flat_starts = (tuple(part.ravel().tolist()) for part in (sizes, starts))
        return cls(flat_sizes, flat_starts, sizes.shape, str(space.dtype))

    def __str__(self) -> str:
        if self.shape:
            return f"actions of {self.sizes} values from {self.starts}"
        return f"{self.sizes[0]} actions from {self.starts[0]}"

    @cached_property
    def is_factored(self) -> bool:
        return len(self.sizes) > 1 and math.prod(self.sizes) > MAX_JOINT_ACTIONS

    @cached_property
    def width(self) -> int:
        """The outputs of a network."""
        return sum(self.sizes) if self.is_factored else math.prod(self.sizes)

    @cached_property
    def layout(self) -> tuple[int, ...]:
        """The shape of one state's probabilities: [actions], or [parts, most values]."""
        return (len(self.sizes), max(self.sizes)) if self.is_factored else (self.width,)

    @cached_property
    def offsets(self) -> Array:
        """Where each part begins in a mask, and among the columns of a factored action."""
        return np.cumsum((0, *self.sizes[:-1]))

    @cached_property
    def is_real(self) -> Array:
        """Marks the entries of `layout` that do not merely pad a smaller part."""
        if not self.is_factored:
            return np.ones(self.layout, bool)
        return np.arange(max(self.sizes)) < np.array(self.sizes)[:, None]

    def columns(self, raw: Any) -> Array:
        """Encode a batch of raw actions."""
        digits: Array = np.asarray(raw, np.int64).reshape(-1, len(self.sizes)) - self.starts
        if self.is_factored:
            return np.asarray(digits + self.offsets)
        return np.asarray(np.ravel_multi_index(tuple(digits.T), self.sizes))

    def raw(self, columns: Array) -> Array:
        if not self.shape:
            return np.asarray(columns + self.starts[0])
        digits = self.flags(columns) - self.offsets
        return np.asarray(digits + self.starts, self.dtype).reshape(-1, *self.shape)

    def flags(self, columns: Array) -> Array:
        """Return where in a mask each part of these actions lies, shape [n, parts]."""
        if self.is_factored:
            return columns
        return np.asarray(np.stack(np.unravel_index(columns, self.sizes), 1) + self.offsets)

    def best(self, scores: Array, masks: Array | None = None) -> Array:
        """Return the columns of the legal actions that score highest, given [n, *layout]."""
        if masks is not None or self.is_factored:
            scores = np.where(
                self.is_real if masks is None else self.allowed(masks), scores, -np.inf
            )
        best: Array = scores.argmax(-1)
        return best + self.offsets if self.is_factored else best

    def grouped(self, outputs: Any) -> Any:
        """Bring an array or tensor from [n, width] to [n, *layout]. Padding repeats a value."""
        if not self.is_factored:
            return outputs
        if len(set(self.sizes)) == 1:
            return outputs.reshape(-1, *self.layout)
        return outputs[:, self.offsets[:, None] + self.is_real * np.arange(max(self.sizes))]

    def allowed(self, masks: Array) -> Array:
        """Bring masks to [n, *layout]."""
        if self.is_factored:
            return np.asarray(self.grouped(masks) & self.is_real)
        if len(self.sizes) == 1:
            return masks
        return np.asarray(masks[:, self.flags(np.arange(self.width))].all(2))

    def allows(self, mask: Array, raw: Any) -> bool:
        """Tell whether one mask allows these raw actions."""
        return bool(mask[self.flags(self.columns(raw))].all())

    def only(self, columns: Array) -> Array:
        """Return the masks that allow nothing but these actions."""
        masks = np.zeros((len(columns), sum(self.sizes)), bool)
        np.put_along_axis(masks, self.flags(columns), True, 1)
        return masks

    def unmasked(self, count: int) -> Array:
        return np.ones((count, sum(self.sizes)), bool)

    def mask(self, given: Any, *, may_be_empty: bool = False) -> Array:
        """Check one mask: flat, or a sequence with one for each part. An empty part allows all."""
        is_plain = type(given) is np.ndarray and given.shape == self.sizes and not self.shape
        if is_plain and np.count_nonzero(mask := given > 0):  # The usual case, at every step.
            return np.asarray(mask)
        is_by_part = isinstance(given, tuple | list) and len(given) > 0 and np.ndim(given[0]) > 0
        mask = np.concatenate(given, axis=None) if is_by_part else np.ravel(given)
        if len(mask) != sum(self.sizes) or mask.dtype.kind not in "biuf" or (mask < 0).any():
            raise InputError(
                f"The action mask is {np.array2string(mask, 200, threshold=20)}, expected "
                f"{sum(self.sizes)} flags. Give 1 or true for each legal value of each part."
            )
        mask = mask != 0
        if not (has_choice := np.logical_or.reduceat(mask, self.offsets)).all():
            if not may_be_empty:
                raise InputError(
                    "The action mask allows no action, though the episode goes on. End the "
                    "episode there, or add an action that passes."
                )
            mask |= np.repeat(~has_choice, self.sizes)
        return np.asarray(mask)

    def contains(self, raw: Array) -> bool:
        """Tell whether these numbers make up one action."""
        if raw.size != len(self.sizes) or raw.dtype.kind not in "biuf":
            return False
        parts = zip(raw.ravel().tolist(), self.starts, self.sizes, strict=True)
        return all(start <= value < start + size and not value % 1 for value, start, size in parts)

    def for_env(self, raw: Any) -> list[Any]:
        """Split a batch into the objects that `env.step` takes: ints, or arrays."""
        if self.shape:
            return list(np.array(raw, self.dtype).reshape(-1, *self.shape))
        numbers: list[int] = np.asarray(raw, np.int64).ravel().tolist()
        return numbers
