"""Finding a user's own classes and environments in the directory that a run was started from."""

import contextlib
import importlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from torchgail.errors import InputError
from torchgail.spaces import one_line


@contextlib.contextmanager
def working_in(directory: str | Path) -> Iterator[None]:
    """Read relative paths and import modules from `directory`, or from here if it is gone."""
    place = str(directory if Path(directory).is_dir() else Path.cwd())
    sys.path.insert(0, place)
    importlib.invalidate_caches()
    try:
        with contextlib.chdir(place):
            yield
    finally:
        sys.path.remove(place)


def import_object(key: str, path: object) -> Any:
    """Import `module.name` or `module:name`."""
    module, _, name = str(path).rpartition(":" if ":" in str(path) else ".")
    try:
        return getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError, SyntaxError, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot import {key}={path}: {one_line(error)}. Name a module in the working "
            "directory or an installed one, and then something that it defines."
        ) from error
