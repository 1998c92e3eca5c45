"""Taking one source, be it a file, a pair of tables, a folder or arrays, through its reader."""

import os
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from torchgail.demos.assembly import Assembler
from torchgail.demos.columns import Columns
from torchgail.demos.demonstrations import Demonstrations
from torchgail.demos.gathering import gather, gather_array
from torchgail.demos.limits import SizeBudget
from torchgail.demos.names import recognise
from torchgail.demos.readers import detection
from torchgail.demos.readers.in_memory import read_objects
from torchgail.demos.readers.numpy_files import OWN_FORMAT
from torchgail.demos.readers.source import NoStepsError, Piece, Place, Source, row_number
from torchgail.demos.validation import OVERRIDE, blaming
from torchgail.errors import InputError, listed
from torchgail.spaces import Spaces


class Loaded(NamedTuple):
    demos: Demonstrations
    format: str
    notes: list[str]


class _Read(NamedTuple):
    format: str
    parts: list[Columns | Demonstrations]
    skipped: tuple[str, ...] = ()


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def load_source(
    source: Any, actions: Any, assembler: Assembler, budget: SizeBudget
) -> Loaded | None:
    """Return None if `budget` stopped the reading before any episode had ended."""
    with detection.reporting_damage(is_path(source)):
        read = _read(source, actions, assembler, budget)
    parts, notes = [], [f"Found no steps in {listed(read.skipped)}."] * bool(read.skipped)
    for part in read.parts:
        is_partial = budget.has_stopped and part is read.parts[-1]
        if isinstance(part, Columns):
            part.is_partial = is_partial
            parts.append(assembler.from_columns(part))
            notes += part.notes
        elif not is_partial or part.num_episodes > 1:
            demos = assembler.from_demonstrations(part, notes)
            parts.append(demos[:-1] if is_partial else demos)
    kept = [part for part in parts if part is not None]
    return Loaded(Demonstrations.concatenate(kept), read.format, notes) if kept else None


def _read(source: Any, actions: Any, assembler: Assembler, budget: SizeBudget) -> _Read:
    if isinstance(source, Demonstrations) and actions is None:
        return _Read("arrays", [source])
    if actions is not None:
        return _take(
            _column_files({"observations": source, "actions": actions}, assembler.spaces),
            assembler,
            budget,
        )
    if not is_path(source):
        return _take(read_objects(source, assembler.spaces), assembler, budget)
    path = detection.locate(Path(source).expanduser())
    if not path.is_dir() or detection.is_dataset(path):
        return _take(detection.read_path(path, assembler.spaces, budget), assembler, budget)
    paths = detection.data_files(path)
    by_stem = {path.name.partition(".")[0]: path for path in paths}
    if "actions" in (names := recognise(by_stem)):
        return _take(
            _column_files({name: by_stem[name] for name in names.values()}, assembler.spaces),
            assembler,
            budget,
        )
    return _read_folder(paths, assembler, budget)


def _take(
    found: Source | Demonstrations,
    assembler: Assembler,
    budget: SizeBudget,
    in_folder: bool = False,
) -> _Read:
    if isinstance(found, Demonstrations):
        return _Read(OWN_FORMAT, [found])
    if assembler.check:
        _require_sizes(found, assembler.spaces)
    return _Read(found.format, [gather(found, assembler.spaces, budget, is_one_of_many=in_folder)])


def _column_files(given: dict[str, Any], spaces: Spaces) -> Source:
    """Read columns of which each is an array, or a file of its own."""
    arrays, places = dict(given), list[Place]()
    for name, path in given.items():
        if is_path(path):
            with blaming(f"the {name}"), detection.reporting_damage():
                found = detection.read_array(Path(path).expanduser())
                arrays[name], place = (
                    gather_array(found) if isinstance(found, Source) else (found, row_number)
                )
            places.append(place)
    (piece,) = read_objects(arrays, spaces).pieces

    def place_in_all(row: int) -> str:
        return " and ".join(dict.fromkeys(place(row) for place in places)) or row_number(row)

    return Source(
        "two tables" if len(places) == 2 else "arrays", [Piece(piece.columns, place_in_all)]
    )


def _read_folder(paths: list[Path], assembler: Assembler, budget: SizeBudget) -> _Read:
    """Files that are alike are joined, since together they say more about their episodes."""
    files, skipped = dict[str, _Read](), dict[str, NoStepsError]()
    for path in paths:
        try:
            with blaming(listed([path.name])), detection.reporting_damage():
                files[path.name] = _take(
                    detection.read_path(path, assembler.spaces, budget), assembler, budget, True
                )
        except NoStepsError as error:
            skipped[path.name] = error
        if budget.has_stopped:
            break
    if not files:
        raise next(iter(skipped.values()))
    parts, tables = [read.parts[0] for read in files.values()], []
    for name, part in zip(files, parts, strict=True):
        if isinstance(part, Columns):
            part.place = partial(_in_file, name, part.place)
            tables.append(part)
    layouts = {frozenset(table.arrays) - {"next_observations"} for table in tables}
    if len(tables) == len(parts) and len(layouts) == 1:
        parts = [Columns.join(tables)]
    formats = ", ".join(dict.fromkeys(read.format for read in files.values()))
    return _Read(f"folder of {formats}", parts, tuple(skipped))


def _in_file(name: str, place: Place, row: int) -> str:
    return f"{place(row)} of {listed([name])}"


def _require_sizes(source: Source, spaces: Spaces) -> None:
    """Refuse another environment's states or actions, even where their numbers are in range."""
    for name, size in (("actions", spaces.num_actions), ("states", spaces.num_states)):
        if size and source.declared.get(name, size) != size:
            raise InputError(
                f"the recorded space of {name} has {source.declared[name]} values, but the "
                f"environment's has {size}. Choose the environment that they come from. {OVERRIDE}"
            )
