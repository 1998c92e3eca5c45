"""What every reader returns."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from torchgail.errors import InputError
from torchgail.spaces import Array

Place = Callable[[int], str]

CONVERT_PICKLE = (
    "torchgail never unpickles, because that can run code. If you trust the file, open it in "
    "your own script, pass its episodes to torchgail.load_demonstrations(episodes, env) and "
    ".save() the result."
)


class NoStepsError(InputError):
    """A file holds something other than demonstrations."""


def row_number(row: int, first: int = 0) -> str:
    return f"row {first + row}"


class Piece(NamedTuple):
    """Some of a source's rows.

    Attributes:
        columns: Under the source's own names, with `/` after the name of a group. A table with
            no header numbers them.
        place: Says where a row is, in the source's own terms.
        is_episode: The rows are one episode, whose final observation may be one more row.
    """

    columns: Mapping[Any, Any]
    place: Place = row_number
    is_episode: bool = False


class Source(NamedTuple):
    """A file's pieces in order, read one at a time.

    Attributes:
        rewards_are_real: The format's writer always stores the environment's own rewards.
        declared: What the source says of itself: its number of `steps`, `actions` or `states`.
    """

    format: str
    pieces: Iterable[Piece]
    rewards_are_real: bool = False
    declared: Mapping[str, int] = {}


class Stored(NamedTuple):
    """An array that is still on disk. `read(n)` returns its first n rows."""

    rows: int
    size: int
    read: Callable[[int], Array]


class LazyColumns(Mapping[str, Any]):
    """Opens only the columns that are asked for, since the others may be unsafe or huge."""

    def __init__(self, names: Iterable[str], open_column: Callable[[str], Any]) -> None:
        self.names, self.open_column = list(names), open_column

    def __getitem__(self, name: str) -> Any:
        return self.open_column(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)
