"""A CSV file with a header and one row a step."""

import math
import re
from pathlib import Path

import numpy as np

from torchgail.demos.columns import (
    FLAGS,
    OBSERVATIONS,
    SPELLINGS,
    Columns,
    listed,
    plain,
    recognise,
)
from torchgail.demos.readers.text_layout import find_layout
from torchgail.demos.readers.text_table import Field, observation_field, read_table
from torchgail.demos.rows import table_width
from torchgail.errors import InputError
from torchgail.spaces import Spaces


def read_csv(path: Path, spaces: Spaces) -> Columns:
    layout = find_layout(path, has_header=True)
    header = layout.header or []
    fields = {}
    for column, name in recognise(header).items():
        if column not in (*OBSERVATIONS, "episode_returns"):
            fields[column] = Field(
                [_position(header, name)],
                np.float32 if column in FLAGS else np.float64,
                is_label=column == "episode_ids",
            )

    notes = []
    positions = _numbered(header, "observations") or _named_parts(header, spaces)
    if not positions:
        positions = _remaining(header, spaces)
        notes.append(f"The observation is read from {listed(header[i] for i in positions)}.")
    fields["observations"] = observation_field(layout, positions, spaces)
    if following := _numbered(header, "next_observations"):
        fields["next_observations"] = observation_field(layout, following, spaces)
    arrays, place = read_table(layout, fields)
    return Columns("CSV", arrays, place, notes)


def _position(header: list[str], name: str) -> int:
    matches = [i for i, other in enumerate(header) if plain(other) == plain(name)]
    if len(matches) > 1:
        raise _repeated([header[i] for i in matches])
    return matches[0]


def _repeated(names: list[str]) -> InputError:
    return InputError(
        f"the header repeats a name among {listed(names)}, expected each once. "
        "Rename or remove the repeated column."
    )


def _numbers_in(name: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", name)))


def _numbered(header: list[str], column: str) -> list[int]:
    """Find `obs`, or `obs_0`, `obs_1`, ... in the order of their numbers."""
    for spelling in SPELLINGS[column].split():
        names = {i: n for i, n in enumerate(header) if re.fullmatch(rf"{spelling}\d*", plain(n))}
        if names:
            positions = {_numbers_in(name): i for i, name in names.items()}
            if len(positions) < len(names):
                raise _repeated(list(names.values()))
            return [positions[numbers] for numbers in sorted(positions)]
    return []


def _named_parts(header: list[str], spaces: Spaces) -> list[int]:
    """Find a Dict's parts by key, since its order is rarely the order of a file's columns."""
    if not any(isinstance(key, str) for leaf in spaces.leaves for key in leaf.path):
        return []
    positions = []
    for leaf in spaces.leaves:
        key, size = ".".join(map(str, leaf.path)), math.prod(leaf.shape)
        pattern = rf"(?:obs|observations?)?{re.escape(plain(key))}(\d*)"
        matches = [(re.fullmatch(pattern, plain(name)), i) for i, name in enumerate(header)]
        found = sorted((int(match[1] or 0), i) for match, i in matches if match)
        if len(found) != size:
            wanted = key if size == 1 else f"{key}_0` to `{key}_{size - 1}"
            raise InputError(
                f"expected the columns `{wanted}`, but found {listed(header)}. "
                "Name the observation's columns after its keys."
            )
        positions += [i for _, i in found]
    return positions


def _remaining(header: list[str], spaces: Spaces) -> list[int]:
    """Take the columns that mean nothing else, if there are just enough for an observation."""
    positions = [
        i
        for i, name in enumerate(header)
        if not recognise([name]) and not re.fullmatch(r"|index|unnamed\d+|next.*", plain(name))
    ]
    if len(positions) != (width := table_width(spaces)):
        wanted = "`obs`" if width == 1 else f"`obs_0` to `obs_{width - 1}`"
        raise InputError(
            f"expected the observation in {width} column(s), but the candidates are "
            f"{listed(header[i] for i in positions)}. Name its columns {wanted}."
        )
    return positions
