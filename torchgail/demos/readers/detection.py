"""Choosing the reader for a path, by what it holds rather than by its name."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any

from torchgail.demos.columns import Columns, listed, row_number
from torchgail.demos.demonstrations import Demonstrations
from torchgail.demos.readers.csv_table import read_csv
from torchgail.demos.readers.d4rl import read_d4rl
from torchgail.demos.readers.imitation import read_imitation_folder
from torchgail.demos.readers.minari import minari_root, read_minari
from torchgail.demos.readers.npz import read_npz
from torchgail.demos.readers.numpy_files import CONVERT_PICKLE, read_npy
from torchgail.demos.readers.table_pair import read_half
from torchgail.demos.validation import blaming
from torchgail.errors import InputError
from torchgail.spaces import Spaces, one_line

# What NumPy, zipfile, h5py, pyarrow and json raise on bytes that are not what they claim to be.
_DAMAGE = (
    OSError,
    EOFError,
    LookupError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    TokenError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
)


_SIGNATURES = {
    b"PK\x03\x04": "npz",
    b"PK\x05\x06": "npz",
    b"\x93NUMPY": "npy",
    b"\x89HDF": "hdf5",
    b"\x80": "pickle",
    b"ARROW1": "shard",
    b"\xff\xff\xff\xff": "shard",
    b"PAR1": "shard",
}


def read_path(path: Path, spaces: Spaces) -> Columns | Demonstrations:
    with _reporting_damage():
        if not path.exists():
            path = _minari_dataset(path)
        if path.name in ("main_data.hdf5", "metadata.json", "state.json") and any(
            (path.parent / name).is_file() for name in ("metadata.json", "state.json")
        ):
            path = path.parent
        if path.is_dir():
            return _read_folder(path, spaces)
        match _kind(path):
            case "npz":
                return read_npz(path)
            case "hdf5":
                return read_d4rl(path, spaces)
            case "text":
                return read_csv(path, spaces)
            case "npy":
                read_npy(path)  # A pickled list of episodes has its own advice.
                raise InputError(
                    "found a single array, expected observations and actions. "
                    "Give the file of actions too (`actions`)."
                )
        raise InputError(
            "found a single Arrow or Parquet table, expected a Minari or imitation dataset. "
            "Give the dataset's folder."
        )


def read_pair(observations: Any, actions: Any, spaces: Spaces) -> Columns:
    """Read observations and actions, each of which is a Path or already an array."""
    arrays, places = {"observations": observations, "actions": actions}, []
    for column, path in arrays.items():
        if isinstance(path, Path):
            with blaming(f"the {column}"), _reporting_damage():
                if (kind := _kind(path)) not in ("npy", "text"):
                    raise InputError(
                        f"expected a text table or an .npy file, but found {kind} data. Leave "
                        "`actions` unset for a file that holds both."
                    )
                arrays[column], place = read_half(path, column, spaces, is_npy=kind == "npy")
            places.append(place)

    def both(row: int) -> str:
        return " and ".join(dict.fromkeys(place(row) for place in places)) or row_number(row)

    return Columns("two tables" if places else "arrays", arrays, both)


def _minari_dataset(dataset_id: Path) -> Path:
    if not (minari_root() / dataset_id).is_dir():
        raise InputError(
            f"found no such file or folder from {Path.cwd()}, and no Minari dataset of that id in "
            f"{minari_root()}. Check the path, or download the dataset first."
        )
    return minari_root() / dataset_id


def _read_folder(folder: Path, spaces: Spaces) -> Columns:
    for data in (folder / "data", folder):
        if (data / "metadata.json").is_file():
            return read_minari(data, spaces)
    if (folder / "state.json").is_file():
        return read_imitation_folder(folder)
    raise InputError(
        "expected a Minari dataset (data/metadata.json) or an imitation one (state.json), but "
        f"the folder holds {listed(sorted(path.name for path in folder.iterdir()))}. "
        "Give a dataset's own folder, or a list of files."
    )


def _kind(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(8)
    if not start:
        raise InputError("the file is empty, expected demonstrations. Copy it or save it again.")
    kind = next((kind for magic, kind in _SIGNATURES.items() if start.startswith(magic)), "text")
    if kind == "pickle":
        raise InputError(f"found a pickle, expected plain arrays. {CONVERT_PICKLE}")
    return kind


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"found no file at {error.filename}. Check the path.") from error
    except PermissionError as error:
        raise InputError(f"not allowed to read {error.filename}. Check its permissions.") from error
    except _DAMAGE as error:
        raise InputError(
            f"the data is cut off or damaged ({type(error).__name__}: {one_line(error)[:200]}). "
            "Copy it or save it again."
        ) from error
