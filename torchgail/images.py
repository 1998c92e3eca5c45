"""Which parts of an observation are images, told from their shapes and types alone."""

import math
from typing import Any, NamedTuple

import numpy as np

from torchgail.spaces import Leaf, Spaces

# Floats must be larger to count, since a small table of them is more often a list of features.
SHORTEST_SIDE, SHORTEST_FLOAT_SIDE, SHORTEST_FLOAT_PLANE = 5, 8, 16
WIDEST_ASPECT = 4
SAMPLED_IMAGES = 256  # Enough for a measurement.


class Region(NamedTuple):
    """Where one part of an observation lies in a flattened input.

    Attributes:
        shape: With a last axis for the values of a categorical grid, which is one-hot.
        dtype: The narrowest type that the space promises to hold it.
        axis: An image's vertical axis, which the horizontal one follows. All its other axes are
            channels: colours, stacked frames, or both. None for any other part.
    """

    columns: slice
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    axis: int | None

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def sides(self) -> tuple[int, ...]:
        return () if self.axis is None else self.shape[self.axis : self.axis + 2]

    @property
    def channels(self) -> int:
        return self.size // math.prod(self.sides)

    @property
    def blocks(self) -> tuple[int, int, int, int]:
        """An image's shape as channels before, height, width and channels after."""
        height, width = self.sides
        before = math.prod(self.shape[: self.axis])
        return before, height, width, self.channels // before


def regions(spaces: Spaces) -> list[Region]:
    found, start = [], 0
    for leaf in spaces.leaves:
        axis = None if spaces.as_features or spaces.num_states else _vertical_axis(leaf)
        shape = (sum(leaf.sizes),) if leaf.sizes else leaf.shape
        if leaf.sizes and axis is not None:
            shape = (*leaf.shape, leaf.sizes[0])
        dtype = np.dtype(np.uint8 if leaf.sizes or leaf.dtype == "bool" else leaf.dtype)
        found.append(Region(slice(start, start := start + math.prod(shape)), shape, dtype, axis))
    return found


def has_images(spaces: Spaces) -> bool:
    return any(region.sides for region in regions(spaces))


def stored_bytes(spaces: Spaces) -> int:
    """Return the most that one observation adds to a `FrameStore`."""
    return sum(region.size * region.dtype.itemsize for region in regions(spaces))


def _vertical_axis(leaf: Leaf) -> int | None:
    """Of two neighbouring axes that could be an image's, prefer a square, and then the largest."""
    if len(set(leaf.sizes)) > 1 or len(leaf.shape) > 4:
        return None
    shortest = SHORTEST_SIDE
    if np.dtype(leaf.dtype).kind == "f":
        shortest = SHORTEST_FLOAT_SIDE if len(leaf.shape) > 2 else SHORTEST_FLOAT_PLANE
    merits = {}
    for axis in range(len(leaf.shape) - 1):
        short, long = sorted(leaf.shape[axis : axis + 2])
        if short >= shortest and long <= WIDEST_ASPECT * short:
            merits[axis] = (short == long, short * long)
    return max(merits, key=merits.__getitem__, default=None)
