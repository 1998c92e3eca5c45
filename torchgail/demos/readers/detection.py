"""Choosing the reader for a path, by what it holds rather than by its name."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tokenize import TokenError
from typing import Any

from torchgail.demos.demonstrations import Demonstrations
from torchgail.demos.limits import SizeBudget
from torchgail.demos.readers import arrow_files, text_files
from torchgail.demos.readers.hdf5_files import read_hdf5
from torchgail.demos.readers.imitation import read_imitation_folder
from torchgail.demos.readers.in_memory import read_objects
from torchgail.demos.readers.minari import minari_root, read_minari
from torchgail.demos.readers.numpy_files import members, read_npy, read_npz
from torchgail.demos.readers.saved import is_saved, read_saved
from torchgail.demos.readers.source import CONVERT_PICKLE, Piece, Source
from torchgail.demos.readers.torch_files import read_torch
from torchgail.errors import InputError, listed
from torchgail.spaces import Spaces, one_line

# What NumPy, zipfile, h5py, pyarrow and json raise on bytes that are not what they claim to be.
_DAMAGE = (
    *(OSError, EOFError, LookupError, OverflowError, RuntimeError, SyntaxError, TokenError),
    *(TypeError, ValueError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
)
_SIGNATURES = {
    b"PK\x03\x04": "zip",
    b"PK\x05\x06": "zip",
    b"\x93NUMPY": "npy",
    b"\x89HDF": "hdf5",
    b"\x80": "pickle",
    b"ARROW1": "Arrow",
    b"\xff\xff\xff\xff": "Arrow",
    b"PAR1": "Parquet",
}
_COMPRESSIONS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_DATA_NAME = re.compile(
    r"[^.].*\.(np[yz]|pth?|pkl|pickle|h5|hdf5?|[ct]sv|txt|dat|jsonl?|ndjson|parquet|arrow)"
    r"(\.(gz|bz2|xz))?",
    re.IGNORECASE,
)
_DATASET_FILES = ("metadata.json", "state.json")


def locate(path: Path) -> Path:
    """Return the file or folder that a path or a Minari id stands for."""
    if not path.exists():
        if not (minari_root() / path).is_dir():
            raise InputError(
                f"found no such file or folder from {Path.cwd()}, and no Minari dataset of that "
                f"id in {minari_root()}. Check the path, or download the dataset first."
            )
        path = minari_root() / path
    if path.name in ("main_data.hdf5", *_DATASET_FILES) and is_dataset(path.parent):
        return path.parent
    # Minari and the Hugging Face Hub keep their files in a folder named `data`.
    is_outer = (path / "data").is_dir() and not (path / "state.json").is_file()
    return path / "data" if is_outer else path


def is_dataset(folder: Path) -> bool:
    metadata = folder / "metadata.json"
    is_minari = metadata.is_file() and any((folder / x).exists() for x in ("main_data.hdf5", "0"))
    return is_minari or (folder / "state.json").is_file()


def data_files(folder: Path) -> list[Path]:
    """List a folder's files of data, with `run-2` before `run-10`."""
    paths = [
        path for path in folder.iterdir() if _DATA_NAME.fullmatch(path.name) and path.is_file()
    ]
    if not paths:
        raise InputError(
            "expected a dataset or files of steps, but the folder holds "
            f"{listed(sorted(path.name for path in folder.iterdir()))}. Give a dataset's own "
            "folder, or a list of files."
        )
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda x: x[0].zfill(30), path.name))


def read_path(path: Path, spaces: Spaces, budget: SizeBudget) -> Source | Demonstrations:
    """Open a file or a dataset. Its pieces are read later, so take them in `reporting_damage`."""
    if path.is_dir():
        is_imitation = (path / "state.json").is_file()
        return (read_imitation_folder if is_imitation else read_minari)(path, budget)
    kind, opener = _kind(path)
    match kind:
        case "zip" if _is_torch(path):
            return _from_objects(read_torch(path, budget), spaces, "torch tensors")
        case "zip":
            with zipfile.ZipFile(path) as archive:
                columns = members(archive)
                if is_saved(columns):
                    return read_saved(columns, budget)
                return read_npz(path, set(columns), budget)
        case "npy":
            return _from_objects(read_npy(path), spaces, "npy")
        case "hdf5":
            return read_hdf5(path)
        case "Arrow" | "Parquet":
            return Source(kind, arrow_files.table_pieces(path, budget))
    if text_files.is_json(opener) or ".json" in path.suffixes:
        return read_objects(text_files.read_json(opener), spaces, "JSON")
    return Source("CSV", text_files.table_pieces(opener, budget))


def read_array(path: Path) -> Any:
    """Open a file that holds one array. A text table comes as a `Source` of its columns."""
    kind, opener = _kind(path)
    if kind == "npy":
        return read_npy(path)
    if kind == "text" and path.suffix == ".json":
        return text_files.read_json(opener)
    if kind == "text":
        return Source("CSV", text_files.table_pieces(opener, SizeBudget()))
    if (
        kind == "zip"
        and _is_torch(path)
        and hasattr(found := read_torch(path, SizeBudget()), "dtype")
    ):
        return found
    raise InputError(
        f"expected a text table or a single array, but found {kind} data. Leave `actions` unset "
        "for a file that holds both."
    )


def _is_torch(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return any(name.endswith("/data.pkl") for name in archive.namelist())


def _from_objects(found: Any, spaces: Spaces, format_name: str) -> Source:
    """A single array is a table with no header, unless its fields have names."""
    if not hasattr(found, "dtype"):
        return read_objects(found, spaces, format_name)
    columns = {name: found[name] for name in found.dtype.names or ()}
    if not columns:
        columns = dict(enumerate(found.T)) if found.ndim == 2 else {0: found}
    return Source(format_name, [Piece(columns)])


def _kind(path: Path) -> tuple[str, text_files.Opener]:
    with path.open("rb") as file:
        start = file.read(8)
    expand = next((x for magic, x in _COMPRESSIONS.items() if start.startswith(magic)), None)
    opener: text_files.Opener = partial(expand or open, path, "rb")
    with opener() as expanded:
        start = expanded.read(8)
    if not start:
        raise InputError("the file is empty, expected demonstrations. Copy it or save it again.")
    kind = next((kind for magic, kind in _SIGNATURES.items() if start.startswith(magic)), "text")
    if kind == "pickle":
        raise InputError(f"found a pickle, expected plain arrays. {CONVERT_PICKLE}")
    if expand and kind != "text":
        raise InputError(f"found compressed {kind} data, expected text. Unpack it first.")
    return kind, opener


@contextmanager
def reporting_damage(is_file: bool = True) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"found no file at {error.filename}. Check the path.") from error
    except PermissionError as error:
        raise InputError(f"not allowed to read {error.filename}. Check its permissions.") from error
    except _DAMAGE as error:
        if not is_file:
            raise InputError(
                f"the arrays do not fit together ({one_line(error)[:200]}). "
                "Give every step the same layout."
            ) from error
        raise InputError(
            f"the data is cut off or damaged ({type(error).__name__}: {one_line(error)[:200]}). "
            "Copy it or save it again."
        ) from error
