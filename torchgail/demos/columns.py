"""What every reader returns: unchecked columns, under one set of names."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from torchgail.errors import InputError
from torchgail.spaces import Array, one_line

Place = Callable[[int], str]

# Spellings as `plain` leaves them. Where a source has two of one column, the earlier is read.
SPELLINGS = {
    "observations": "observations observation obs states state",
    "actions": "actions action acts act acs",
    "rewards": "rewards reward rews rew",
    "next_observations": "nextobservations nextobservation nextobs nextstates nextstate obsnext",
    "terminations": "terminations termination terminated terminateds",
    "truncations": "truncations truncation truncated truncateds timeouts timeout",
    # These two mark an end without saying of which kind; D4RL's may also leave time-outs out.
    "dones": "dones done",
    "terminals": "terminals terminal",
    "episode_starts": "episodestarts episodestart",
    "episode_ids": "episodeids episodeid episodes episode episodeindex episodenumber ep "
    "trajectory trajectoryid trajid",
    "steps": "steps step timesteps timestep",
    "episode_returns": "episodereturns eprets",
}
OBSERVATIONS = ("observations", "next_observations")
END_FLAGS = ("terminations", "truncations", "dones", "terminals")
FLAGS = (*END_FLAGS, "episode_starts")


def row_number(row: int) -> str:
    return f"row {row}"


@dataclass
class Columns:
    """The arrays of one source, keyed as in SPELLINGS.

    Attributes:
        place: Says where a row is, in the source's own terms.
        notes: What the reader assumed, for the user to see.
        rewards_are_real: The format's writer always stores the environment's own rewards.
    """

    format: str
    arrays: dict[str, Array]
    place: Place = row_number
    notes: list[str] = field(default_factory=list)
    rewards_are_real: bool = False


def plain(name: object) -> str:
    """Drop letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", str(name).casefold())


def recognise(names: Iterable[str]) -> dict[str, str]:
    """Map each of our columns that is present to the source's name for it."""
    given = {plain(name): name for name in names}
    return {
        column: given[spelling]
        for column, spellings in SPELLINGS.items()
        for spelling in reversed(spellings.split())
        if spelling in given
    }


def find_columns(names: Iterable[str]) -> dict[str, str]:
    """Recognise the names, among which must be the observations and the actions."""
    names = list(names)
    found = recognise(names)
    for column in ("observations", "actions"):
        if column not in found:
            raise InputError(
                f"expected an entry named `{column}`, but found {listed(names)}. "
                "Save the steps as `observations`, `actions`, `terminations` and `truncations`."
            )
    return found


def listed(names: Iterable[object], most: int = 12) -> str:
    """Quote a few names from a file, on one line."""
    quoted = [repr(one_line(name)[:40]) for name in names]
    return ", ".join(quoted[:most]) + (", ..." if len(quoted) > most else "") or "nothing"
