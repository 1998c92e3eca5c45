"""Observations with images, kept on the device in their own types, each distinct frame once."""

import hashlib
import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from torchgail.devices import as_inputs, take
from torchgail.images import Region, regions
from torchgail.spaces import Array, Spaces

LARGE_PLANE = 1024  # Pixels. A smaller plane is not worth a key of its own.
CHUNK_BYTES = 2**25


class FramePool:
    """Rows of bytes. Equal ones share a slot, which is free again once all have released it."""

    def __init__(self, width: int, device: torch.device) -> None:
        self.rows = torch.empty((0, width), dtype=torch.uint8, device=device)
        self.uses = np.zeros(0, np.int64)
        self.slots: dict[bytes, int] = {}
        self.digests: list[bytes] = []
        self.free: list[int] = []

    def add(self, rows: Array) -> Array:
        digests = [hashlib.sha256(row).digest() for row in rows]
        new = {digest: row for row, digest in enumerate(digests) if digest not in self.slots}
        self._make_room(len(new))
        for digest in new:
            self.slots[digest] = slot = self.free.pop()
            self.digests[slot] = digest
        slots, first = np.array([self.slots[x] for x in digests], np.int64), list(new.values())
        targets, values = (as_inputs(x[first], self.rows.device) for x in (slots, rows))
        self.rows.index_copy_(0, targets, values)
        np.add.at(self.uses, slots, 1)
        return slots

    def release(self, slots: Array) -> None:
        np.subtract.at(self.uses, slots, 1)
        for slot in np.unique(slots[self.uses[slots] == 0]).tolist():
            del self.slots[self.digests[slot]]
            self.free.append(slot)

    def _make_room(self, count: int) -> None:
        """Grow by half. Freed slots go first, and the system lends only pages that are written."""
        if count <= len(self.free):
            return
        size, more = len(self.rows), max(count, len(self.rows) // 2)
        grown = self.rows.new_empty((size + more, self.rows.shape[1]))
        grown[:size] = self.rows
        self.rows, self.uses = grown, np.pad(self.uses, (0, more))
        self.digests += [b""] * more
        self.free[:0] = reversed(range(size, size + more))


class RegionFrames:
    """Cuts one part of the inputs into frames, so that stacks which overlap share them.

    A large image is cut into its planes, wherever its channels lie. A small one is cut only if it
    is a stack of images with channels of their own.
    """

    def __init__(self, region: Region, device: torch.device) -> None:
        self.region, self.dtype = region, torch.from_numpy(np.empty(0, region.dtype)).dtype
        self.before, self.after = region.shape[0] if len(region.shape) == 4 else 1, 1
        if math.prod(region.sides) >= LARGE_PLANE:
            self.before, _, _, self.after = region.blocks
        self.count = self.before * self.after
        self.pool = FramePool(region.size // self.count * region.dtype.itemsize, device)

    def add(self, flat_inputs: Array) -> Array:
        values = flat_inputs[:, self.region.columns].reshape(
            -1, self.before, self.region.size // self.count, self.after
        )
        frames = np.ascontiguousarray(values.swapaxes(2, 3), self.region.dtype)
        rows = frames.view(np.uint8).reshape(-1, self.pool.rows.shape[1])
        return self.pool.add(rows).reshape(-1, self.count)

    def fetch(self, slots: Array) -> Tensor:
        frames = take(self.pool.rows, slots.ravel()).view(self.dtype)
        frames = frames.view(len(slots), self.before, self.after, frames.shape[1])
        return frames.transpose(2, 3).reshape(len(slots), self.region.size)


class FrameStore:
    """Takes inputs and gives keys, a row of small numbers for each, which stand in for them."""

    def __init__(self, spaces: Spaces, device: torch.device) -> None:
        self.spaces = spaces
        like = as_inputs(np.empty(0, spaces.input_dtype), device)
        self.dtype, self.parts = like.dtype, [RegionFrames(x, like.device) for x in regions(spaces)]
        is_flattened = spaces.is_nested or spaces.sizes
        self.shape = (spaces.num_features,) if is_flattened else spaces.row_shape

    def add(self, inputs: Array) -> Array:
        flat = inputs.reshape(len(inputs), self.spaces.num_features)
        return np.hstack([part.add(flat) for part in self.parts])

    def add_rows(self, rows: Array) -> Array:
        """Encode and add a few at a time, since as inputs they may be several times as large."""
        chunks = np.array_split(rows, 1 + len(rows) * self.spaces.input_bytes // CHUNK_BYTES)
        return np.concatenate([self.add(self.spaces.inputs(chunk)) for chunk in chunks])

    def fetch(self, keys: Array) -> Tensor:
        columns = [part.fetch(slots).to(self.dtype) for part, slots in self._by_part(keys)]
        inputs = torch.cat(columns, 1) if len(columns) > 1 else columns[0]
        return inputs.view(len(keys), *self.shape)

    def release(self, keys: Array) -> None:
        """Give up keys that `add` returned, once for each time that it did."""
        for part, slots in self._by_part(keys):
            part.pool.release(slots)

    def export(self, keys: Array) -> tuple[Array, list[Array]]:
        """Return each part's frames behind these keys, and keys that count among those alone."""
        numbers, frames = [], []
        for part, slots in self._by_part(keys):
            used, inverse = np.unique(slots, return_inverse=True)
            numbers.append(inverse.reshape(slots.shape))
            frames.append(take(part.pool.rows, used).cpu().numpy())
        return np.hstack(numbers), frames

    def restore(self, keys: Array, frames: Sequence[Array]) -> Array:
        """Add what `export` gave, and return its keys here."""
        restored = []
        for (part, numbers), rows in zip(self._by_part(keys), frames, strict=True):
            chunks = np.array_split(rows, 1 + rows.nbytes // CHUNK_BYTES)
            slots = np.concatenate([part.pool.add(chunk) for chunk in chunks])
            restored.append(slots[numbers])
            np.add.at(part.pool.uses, restored[-1], 1)
            part.pool.release(slots)
        return np.hstack(restored)

    def _by_part(self, keys: Array) -> list[tuple[RegionFrames, Array]]:
        stops = np.cumsum([part.count for part in self.parts])
        return list(zip(self.parts, np.split(keys, stops[:-1], axis=1), strict=True))
