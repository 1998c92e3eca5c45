"""A source's steps under our own names, on their way to becoming demonstrations."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from torchgail.demos.names import END_FLAGS
from torchgail.demos.readers.source import Place, row_number
from torchgail.errors import InputError, listed
from torchgail.spaces import Array


@dataclass
class Columns:
    """Arrays with one row a step, keyed as in `names.SPELLINGS`.

    Attributes:
        place: Says where a row is, in the source's own terms.
        notes: What was assumed or repaired, for the user to see.
        returns: One for each episode, where the source lists them.
        rewards_are_real: The source's writer always stores the environment's own rewards.
        is_partial: Reading stopped before the end of the source.
    """

    arrays: dict[str, Array]
    place: Place = row_number
    notes: list[str] = field(default_factory=list)
    returns: Array | None = None
    rewards_are_real: bool = False
    is_partial: bool = False

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Lay parts end to end, which empties them."""
        if len(parts) == 1:
            return parts[0]
        first_rows, places = np.cumsum([0, *map(len, parts)]), [part.place for part in parts]

        def place(row: int) -> str:
            part = int(np.searchsorted(first_rows, row, side="right")) - 1
            return places[part](row - first_rows[part])

        if not all("next_observations" in part for part in parts):
            for part in parts:
                part.arrays.pop("next_observations", None)
        for part in parts:
            if part._outline() != parts[0]._outline():
                raise InputError(
                    f"the data from {part.place(0)} on has {listed(part._outline())}, but that "
                    f"before has {listed(parts[0]._outline())}. Store every episode alike."
                )
        names = list(parts[0].arrays)
        arrays = {name: np.concatenate([part.arrays.pop(name) for part in parts]) for name in names}
        returns = [part.returns for part in parts if part.returns is not None]
        notes = list(dict.fromkeys(note for part in parts for note in part.notes))
        return cls(arrays, place, notes, np.concatenate(returns) if returns else None)

    def __len__(self) -> int:
        return len(self.arrays["actions"])

    def __contains__(self, name: str) -> bool:
        return name in self.arrays

    def __getitem__(self, name: str) -> Array:
        return self.arrays[name]

    def flagged(self, names: Sequence[str] = END_FLAGS) -> Array:
        """Mark the rows that carry any of these flags."""
        flagged = np.zeros(len(self), bool)
        for name in self.arrays.keys() & names:
            flagged |= self.arrays[name] > 0
        return flagged

    def keep(self, rows: Array) -> None:
        """Filter or reorder the rows. Messages still name their place in the source."""
        rows, earlier = np.flatnonzero(rows) if rows.dtype == bool else rows, self.place
        if not len(rows):
            raise InputError("expected at least one whole step, but found none. Record again.")
        for name, values in self.arrays.items():
            self.arrays[name] = values[rows]
        self.place = lambda row: earlier(int(rows[row]))

    def _outline(self) -> list[str]:
        shapes = ((name, values.shape[1:]) for name, values in self.arrays.items())
        return sorted(f"{name} {shape}" if shape else name for name, shape in shapes)
