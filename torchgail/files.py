"""Writing files so that a reader sees the old contents or the new, never a part."""

import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from torchgail.errors import TorchgailError


class WriteError(TorchgailError, OSError):
    """A file could not be written."""


@contextmanager
def write_atomically(path: Path) -> Iterator[BinaryIO]:
    partial = path.with_name(path.name + ".partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise WriteError(
            f"Cannot write {path}: {error.strerror or error}. Any earlier version is intact. "
            "Free some space or choose another folder, then try again."
        ) from error


def require_writable(path: Path) -> None:
    """Fail now, rather than once there is something to lose."""
    folder = next(parent for parent in path.parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise WriteError(f"Cannot write in {folder}. Choose another folder.")


def write_arrays(path: Path, arrays: Mapping[str, Any], *, compress: bool) -> None:
    """Write an .npz. NumPy's own compression has no quick level."""
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with write_atomically(path) as file, zipfile.ZipFile(file, "w", method, compresslevel=1) as npz:
        for name, array in arrays.items():
            with npz.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
