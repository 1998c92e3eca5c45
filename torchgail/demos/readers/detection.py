"""Choosing the reader for a path, by what it holds rather than by its name."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError

from torchgail.demos.columns import Columns
from torchgail.demos.demonstrations import Demonstrations
from torchgail.demos.readers.npz import read_npz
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


def read_path(path: Path, spaces: Spaces) -> Columns | Demonstrations:
    with reporting_damage():
        return read_npz(path)


@contextmanager
def reporting_damage() -> Iterator[None]:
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
