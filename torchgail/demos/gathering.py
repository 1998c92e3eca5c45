"""From a reader's pieces, under the source's own names, to one set of columns."""

import math
import zlib
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from torchgail.demos.cells import cell_error, parse_text
from torchgail.demos.columns import Columns
from torchgail.demos.demonstrations import positions
from torchgail.demos.limits import SizeBudget
from torchgail.demos.names import END_FLAGS, LABELS, OBSERVATIONS, Layout, Parts, find_layout
from torchgail.demos.readers.source import Piece, Place, Source, Stored
from torchgail.demos.rows import as_array, pack
from torchgail.demos.stacks import Episodes, close_episodes, episode_place, unstack
from torchgail.errors import InputError
from torchgail.spaces import Array, Spaces

_BOOKKEEPING = (*END_FLAGS, *LABELS, "steps")


def gather(source: Source, spaces: Spaces, budget: SizeBudget, *, is_one_of_many: bool) -> Columns:
    """Read pieces until there are no more, or `budget` has enough.

    Args:
        is_one_of_many: The source is a file in a folder, and so may be a single episode.
    """
    steps = source.declared.get("steps", 0)
    budget.foresee(2 * steps * spaces.row_bytes, f"{steps:,} steps")
    layouts: dict[tuple[Any, ...], Layout] = {}
    parts: list[Columns] = []
    for piece in source.pieces:
        if (names := tuple(piece.columns)) not in layouts:
            layouts[names] = find_layout(list(names), spaces)
        if piece.is_episode:
            piece = piece._replace(place=partial(episode_place, len(parts)))
        parts.append(_columns(piece, layouts[names], spaces, budget, is_one_of_many))
        if is_one_of_many and len(parts) > 1 and "stream_starts" in parts[-1]:
            parts[-1]["stream_starts"][0] = False  # A later piece of the same file.
        if budget.has_stopped:
            break
    if not (found := sum(map(len, parts))):
        raise InputError(
            "expected at least one episode of at least one step, but found none. Record again."
        )
    if steps and steps != found and not budget.has_stopped:
        raise InputError(
            f"found {found:,} steps, but {steps:,} are announced. Copy the data again."
        )
    return replace(Columns.join(parts), rewards_are_real=source.rewards_are_real)


def gather_array(source: Source) -> tuple[Array, Place]:
    """Read a table whose columns all belong to one array, whatever their names."""
    parts = []
    for piece in source.pieces:
        cells = list(parse_text(dict(piece.columns), piece.place).values())
        parts.append(Columns({"actions": _side_by_side(cells)}, piece.place))
    whole = Columns.join(parts)
    return whole["actions"], whole.place


def _columns(
    piece: Piece, layout: Layout, spaces: Spaces, budget: SizeBudget, may_be_episode: bool
) -> Columns:
    entries = _read({name: piece.columns[name] for name in layout.meanings}, piece, budget)
    place, episodes, singles = piece.place, None, {}
    if not piece.is_episode and (unstacked := unstack(entries, layout, spaces)):
        entries, episodes = unstacked
        place = episodes.place
    for name, column in layout.meanings.items():
        if (
            name in entries
            and column not in ("actions", "observations")
            and _is_single(entries[name])
        ):
            singles[column] = entries.pop(name)
    columns = _named(entries, layout, spaces, place)
    columns.returns = columns.arrays.pop("episode_returns", None)
    if not episodes and (piece.is_episode or may_be_episode):
        values = {column: np.reshape(x, 1) for column, x in singles.items() if x is not None}
        steps, observed = (np.array([len(columns[name])]) for name in ("actions", "observations"))
        episodes = Episodes(steps, observed, values, are_whole=piece.is_episode)
    if episodes:
        close_episodes(columns, episodes)
    _settle_lengths(columns)
    return columns


def _named(entries: Mapping[Any, Any], layout: Layout, spaces: Spaces, place: Place) -> Columns:
    """Turn the entries into numbers, and put them together under our names."""
    arrays = {name: as_array(x, layout.meanings[name], spaces) for name, x in entries.items()}
    arrays |= {k: _numbered(v) for k, v in arrays.items() if layout.meanings[k] in LABELS}
    arrays = parse_text(arrays, place)
    columns = Columns({}, place, [layout.note] if layout.note else [])
    for column, parts in layout.columns.items():
        if parts[0][0] not in arrays:
            continue
        if column in OBSERVATIONS:
            columns.arrays[column] = _observations(arrays, parts, spaces, place)
            continue
        values = _side_by_side([arrays[name] for name in parts[0]])
        if values.shape[1:] == (1,) and values.dtype.kind in "biuf":
            values = values[:, 0]
        columns.arrays[column] = _narrowed(values) if column in _BOOKKEEPING else values
    return columns


def _narrowed(values: Array) -> Array:
    """Flags and counters would otherwise take most of a long table's memory."""
    if values.dtype != np.int64 or (largest := np.abs(values).max(initial=0)) >= 2**30:
        return values
    return values.astype(np.int8 if largest < 2**6 else np.int32)


def _settle_lengths(columns: Columns) -> None:
    """Leave only columns that have one row a step."""
    lengths = columns.arrays.pop("lengths", np.zeros(0))
    if lengths.dtype.kind in "iu" and lengths.sum() == len(columns) and (lengths > 0).all():
        columns.arrays.setdefault("episode_starts", positions(lengths) == 0)
    if "env_ids" in columns and len(columns["env_ids"]) != len(columns):
        del columns.arrays["env_ids"]  # It names the environment, not a copy of it.
    for name, values in columns.arrays.items():
        if len(values) != len(columns):
            raise InputError(
                f"`{name}` has {len(values):,} rows, but `actions` has {len(columns):,}, counting "
                f"from {columns.place(0)}. Give every column one row a step."
            )


def _read(entries: Mapping[Any, Any], piece: Piece, budget: SizeBudget) -> dict[Any, Any]:
    """Read what is still on disk, once all of it has been counted against the limit."""
    stored = {name: entry for name, entry in entries.items() if isinstance(entry, Stored)}
    size = sum(entry.size for entry in stored.values())
    share = 1.0 if piece.is_episode else budget.share_of(size)
    budget.spend(share * size, "the arrays")
    return {**entries, **{k: x.read(math.ceil(share * x.rows)) for k, x in stored.items()}}


def _is_single(values: Any) -> bool:
    """Tell a source's notes about itself, such as `episodes = 10`, from its columns."""
    return values is None or np.isscalar(values) or getattr(values, "ndim", 1) == 0


def _numbered(labels: Array) -> Array:
    """Give a name the same number in whichever piece it appears."""
    if labels.dtype.kind not in "OUS":
        return labels
    texts = [str(label).strip() for label in labels.tolist()]
    numbers = {text: _label_number(text) for text in set(texts)}
    return np.array([numbers[text] for text in texts])


def _label_number(text: str) -> float:
    if text.isascii() and text.isdigit():
        return int(text) % 2**63
    code = text.encode(errors="replace")
    return math.nan if text == "nan" else -(zlib.crc32(code) << 16 | zlib.adler32(code) >> 16)


def _observations(arrays: Mapping[Any, Array], parts: Parts, spaces: Spaces, place: Place) -> Array:
    for name in parts[0] if len(parts[0]) > 1 else ():
        # A row that is blank throughout is padding, or the missing sequel of a last step.
        if arrays[name].dtype.kind == "f" and (blank := np.isnan(arrays[name])).any():
            blank &= ~np.isnan(_side_by_side([arrays[x] for x in parts[0]])).all(axis=1)
            if blank.any():
                raise cell_error(name, place(int(blank.argmax())), "nothing", "a number")
    joined = [_side_by_side([arrays[name] for name in part]) for part in parts]
    if len(joined) > 1:
        return pack(dict(zip(spaces.leaves, joined, strict=True)))
    if len(parts[0]) > 1 and spaces.row_dtype == np.float32:
        with np.errstate(over="ignore"):  # Infinities are refused later.
            return joined[0].astype(np.float32)
    return joined[0]


def _side_by_side(arrays: list[Array]) -> Array:
    if len(arrays) == 1:
        return arrays[0]
    if len({len(array) for array in arrays}) > 1:
        raise InputError("the observation's columns differ in length. Give each one row a step.")
    return np.hstack([array.reshape(len(array), -1) for array in arrays])
