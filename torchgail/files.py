"""Writing files so that a reader sees the old contents or the new, never a part."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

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
