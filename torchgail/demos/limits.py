"""The size limit, checked against what a file declares before anything is allocated."""

import math

from torchgail.errors import InputError

MAX_BYTES = 4 * 2**30


class SizeBudget:
    """Adds up the arrays of one source as they are announced.

    Args:
        enough: Reading may stop after this many bytes, since only the first episodes are wanted.

    Attributes:
        has_stopped: Some of the source may have been left unread.
    """

    def __init__(self, enough: float = math.inf) -> None:
        self.enough, self.spent, self.has_stopped = enough, 0.0, False

    @property
    def reads_all(self) -> bool:
        return self.enough == math.inf

    def spend(self, size: float, what: str) -> None:
        self.spent += size
        self.has_stopped |= self.spent >= self.enough
        if self.spent > MAX_BYTES:
            raise InputError(
                f"{what} would bring the data to {self.spent / 2**30:,.1f} GiB in memory, but "
                f"the limit is {MAX_BYTES / 2**30:g} GiB. Set `episodes` to read only the first "
                "few, or save fewer in one file."
            )

    def foresee(self, size: float, what: str) -> None:
        """Refuse at once a source that is to be read whole and cannot be."""
        if self.reads_all:
            SizeBudget().spend(self.spent + size, what)

    def share_of(self, size: int) -> float:
        """Return the share of an array that is worth reading."""
        share = min(1.0, max(self.enough - self.spent, 1) / max(size, 1))
        self.has_stopped |= share < 1
        return share
