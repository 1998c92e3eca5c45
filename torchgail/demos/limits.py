"""The size limit, checked against what a file declares before anything is allocated."""

from torchgail.errors import InputError

MAX_BYTES = 4 * 2**30


class SizeBudget:
    """Adds up the arrays of one source as they are announced."""

    def __init__(self) -> None:
        self._spent = 0

    def spend(self, size: int, what: str) -> None:
        self._spent += size
        if self._spent > MAX_BYTES:
            raise InputError(
                f"{what} would bring the data to {self._spent / 2**30:,.1f} GiB in memory, but "
                f"the limit is {MAX_BYTES / 2**30:g} GiB. Save fewer episodes in one file."
            )
