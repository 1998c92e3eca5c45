"""Which of a source's columns hold what."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from torchgail.demos.readers.source import NoStepsError
from torchgail.errors import InputError, listed
from torchgail.spaces import Spaces

# Spellings as `plain` leaves them. Where a source has two of one column, the earlier is read.
SPELLINGS = {
    "observations": "observations observation obs states state",
    "actions": "actions action acts act acs",
    "action_masks": "actionmasks actionmask",
    "rewards": "rewards reward rews rew",
    "next_observations": "nextobservations nextobservation nextobs nextstates nextstate obsnext "
    "newobs newstate",
    "terminations": "terminations termination terminated terminateds",
    "truncations": "truncations truncation truncated truncateds timeouts timeout",
    "time_limits": "timelimittruncated infotimelimittruncated infostimelimittruncated",
    # These two mark an end without saying of which kind; D4RL's may also leave time-outs out.
    "dones": "dones done",
    "terminals": "terminals terminal",
    "episode_ends": "episodeterminals",
    "episode_starts": "episodestarts episodestart",
    "episode_ids": "episodeids episodeid episodes episode episodeindex episodenumber ep epsid "
    "trajectory trajectoryid trajid",
    "env_ids": "envids envid envindex envidx",
    "steps": "steps step timesteps timestep transitionnumber",
    "episode_returns": "episodereturns eprets",
    "lengths": "episodelengths lengths",
}
OBSERVATIONS = ("observations", "next_observations")
END_FLAGS = ("terminations", "truncations", "dones", "terminals")
FLAGS = (*END_FLAGS, "episode_starts", "stream_starts")
LABELS = ("episode_ids", "env_ids")

_MEANINGS = {
    spelling: (column, rank)
    for column, spellings in SPELLINGS.items()
    for rank, spelling in enumerate(spellings.split())
}

# The names that are laid side by side to make a column, or each part of a nested observation.
Parts = list[list[Any]]


@dataclass(frozen=True)
class Layout:
    columns: dict[str, Parts]
    note: str | None = None

    @cached_property
    def meanings(self) -> dict[Any, str]:
        """Our column for each of the source's names that is read."""
        parts = ((column, part) for column, parts in self.columns.items() for part in parts)
        return {name: column for column, part in parts for name in part}


@lru_cache(maxsize=2**12)
def plain(name: object) -> str:
    """Drop letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", str(name).casefold())


def is_observation(name: str) -> bool:
    return _MEANINGS.get(plain(name), ("",))[0] in OBSERVATIONS


def recognise(names: Iterable[str]) -> dict[str, str]:
    """Map each of our columns that is present to the source's name for it."""
    known = [(_MEANINGS[plain(name)], name) for name in names if plain(name) in _MEANINGS]
    return {column: name for (column, _), name in sorted(known, reverse=True)}


def names_actions(names: Iterable[str]) -> bool:
    """Tell whether any name is that of the actions, or of their first part."""
    return "actions" in recognise(re.sub(r"[_ .]?[01]$", "", str(name)) for name in names)


def find_layout(names: list[Any], spaces: Spaces) -> Layout:
    if names and names == list(range(len(names))):
        return _headerless(names, spaces)
    found = recognise(names)
    by_part = {
        x: _numbered(names, x) for x in ("action_masks", *["actions"] * bool(spaces.actions.shape))
    }
    if "actions" not in found and not by_part.get("actions"):
        raise NoStepsError(
            f"expected a column named `actions`, but found {listed(names)}. Name the columns "
            "`observations`, `actions`, `terminations` and `truncations`."
        )
    if "eps_id" in names and "t" in names:  # RLlib's step. Elsewhere `t` may be anything.
        found.setdefault("steps", "t")
    for name in found.values():
        _require_distinct([other for other in names if plain(other) == plain(name)], 1)
    columns = {column: [[name]] for column, name in found.items() if column not in OBSERVATIONS}
    columns = {column: parts for column, parts in by_part.items() if parts} | columns
    for column in OBSERVATIONS:
        if parts := _grouped(names, column, spaces) or _numbered(names, column):
            columns[column] = parts
    if "observations" in columns or (parts := _by_key(names, spaces)):
        return Layout({"observations": parts} | columns)
    rest = _remaining([x for x in names if x not in Layout(columns).meanings], spaces)
    return Layout(
        columns | {"observations": [rest]}, f"The observation is read from {listed(rest)}."
    )


def _headerless(names: list[Any], spaces: Spaces) -> Layout:
    if len(names) != (width := spaces.table_width) + (parts := len(spaces.actions.sizes)):
        raise InputError(
            f"found {len(names)} column(s) with no names, expected {width} for the "
            f"observation and {parts} for the action. Add a header, or for a table of observations "
            "alone give the table of actions too (`actions`)."
        )
    columns = {"observations": [names[:width]], "actions": [names[width:]]}
    return Layout(columns, "There is no header, so the action is taken from the end of each row.")


def _require_distinct(names: list[str], distinct: int) -> None:
    if len(names) > distinct:
        raise InputError(
            f"the header repeats a name among {listed(names)}, expected each once. "
            "Rename or remove the repeated column."
        )


def _grouped(names: list[str], column: str, spaces: Spaces) -> Parts:
    """Find the parts of a nested observation in a group, such as `observations/goal`."""
    group = recognise(str(name).partition("/")[0] for name in names if "/" in str(name)).get(column)
    if group is None or not spaces.is_nested:
        return []
    wanted = ["/".join(map(str, (group, *leaf.path))) for leaf in spaces.leaves]
    return [[name] for name in wanted] if set(wanted) <= set(names) else []


def _numbered(names: list[str], column: str) -> Parts:
    """Find `obs`, or `obs_0`, `obs_1`, ... in the order of their numbers."""
    for spelling in SPELLINGS[column].split():
        pattern = re.compile(rf"{spelling}((features?|dim)?\d+)?")
        if family := [name for name in names if pattern.fullmatch(plain(name))]:
            return [_in_order(family)]
    return []


def _in_order(family: list[str]) -> list[str]:
    by_number = {tuple(map(int, re.findall(r"\d+", name))): name for name in family}
    _require_distinct(family, len(by_number))
    if {len(numbers) for numbers in by_number} == {1}:
        first = min(min(by_number)[0], 1)
        for number in range(first, first + len(family)):
            if (number,) not in by_number:
                missing = re.sub(r"\d+", str(number), family[0])
                raise InputError(
                    f"the column {listed([missing])} is missing among {listed(family)}. "
                    "Number the observation's columns without gaps."
                )
    return [by_number[numbers] for numbers in sorted(by_number)]


def _by_key(names: list[str], spaces: Spaces) -> Parts:
    """Find a Dict's parts by key, since its order is rarely the order of a file's columns."""
    if not any(isinstance(key, str) for leaf in spaces.leaves for key in leaf.path):
        return []
    parts = []
    for leaf in spaces.leaves:
        key, size = ".".join(map(str, leaf.path)), math.prod(leaf.shape)
        pattern = re.compile(rf"(?:obs|observations?)?{re.escape(plain(key))}(\d*)")
        matches = [(pattern.fullmatch(plain(name)), name) for name in names]
        found = sorted((int(match[1] or -1), name) for match, name in matches if match)
        if len(found) != size and [number for number, _ in found] != [-1]:
            wanted = key if size == 1 else f"{key}_0` to `{key}_{size - 1}"
            raise InputError(
                f"expected the columns `{wanted}`, but found {listed(names)}. "
                "Name the observation's columns after its keys."
            )
        parts.append([name for _, name in found])
    return parts


def _remaining(names: list[str], spaces: Spaces) -> list[str]:
    """Take the columns that mean nothing else, if there are just enough for an observation."""
    unused = re.compile(r"|index|unnamed\d+|next.*")
    rest = [x for x in names if plain(x) not in _MEANINGS and not unused.fullmatch(plain(x))]
    if len(rest) != (width := spaces.table_width):
        wanted = "`obs`" if width == 1 else f"`obs_0` to `obs_{width - 1}`"
        raise InputError(
            f"expected an entry named `observations`, or the observation in {width} column(s), "
            f"but the candidates are {listed(rest)}. Name its columns {wanted}."
        )
    _require_distinct(rest, len(set(rest)))
    return rest
