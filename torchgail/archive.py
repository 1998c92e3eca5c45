"""The file format of policies, rewards and checkpoints: NumPy arrays and JSON in one zip.

Nothing in it is pickled, and the zip's checksums reveal damage.
"""

import json
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from torchgail.errors import InputError
from torchgail.files import write_arrays
from torchgail.spaces import one_line

FORMAT_VERSION = 4
MAX_BYTES = 8 * 2**30
# zipfile raises RuntimeError where a damaged flag asks for a password or an unknown compression.
READ_ERRORS = (zipfile.BadZipFile, RuntimeError, KeyError, ValueError, TypeError, EOFError, OSError)


def write_archive(path: Path, kind: str, contents: Any, *, compress: bool = False) -> None:
    """Write nested dicts, lists and tuples of numbers, strings, arrays and tensors."""
    arrays: dict[str, Any] = {}
    encoded = _encode(contents, arrays, path)
    header = {"kind": kind, "format_version": FORMAT_VERSION, "contents": encoded}
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    write_arrays(path, arrays, compress=compress)


def _encode(value: Any, arrays: dict[str, Any], path: Path) -> Any:
    """Return what JSON can hold, and add the arrays that it names to `arrays`."""
    encode = partial(_encode, arrays=arrays, path=path)
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return [encode(entry) for entry in value]
    if isinstance(value, tuple):
        return {"__tuple__": encode(list(value))}
    if isinstance(value, dict):
        if all(isinstance(key, str) for key in value):
            return {key: encode(entry) for key, entry in value.items()}
        return {"__items__": encode([list(item) for item in value.items()])}
    name = str(len(arrays))
    if isinstance(value, torch.Tensor):
        arrays[name] = value.detach().cpu().numpy()
        return {"__tensor__": name}
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        arrays[name] = value
        return {"__array__": name}
    raise InputError(
        f"Cannot save a {type(value).__name__} in {path}. Keep to numbers, text, arrays, "
        "tensors, lists, tuples and dicts in a state_dict."
    )


def read_archive(path: Path, kind: str, device: torch.device | str = "cpu") -> tuple[Any, int]:
    """Return what `write_archive` wrote, with tensors on `device`, and its format version."""
    if not path.is_file():
        raise InputError(f"There is no {kind} at {path}. Give a run folder or a saved {kind}.")
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            assert arrays.zip is not None
            if sum(member.file_size for member in arrays.zip.infolist()) > MAX_BYTES:
                raise ValueError(f"it expands past the limit of {MAX_BYTES // 2**30} GiB")
            # NumPy trusts an array's header before the zip reaches that member's checksum.
            if arrays.zip.testzip() is not None:
                raise ValueError("a checksum is wrong")
            header = json.loads(
                bytes(arrays["header"]), object_hook=lambda node: _fetch(node, arrays, device)
            )
        found, version, contents = header["kind"], header["format_version"], header["contents"]
    except READ_ERRORS as error:
        raise InputError(
            f"{path} is damaged or is not a torchgail {kind} ({one_line(error)}). "
            "Restore it from a copy, or train again."
        ) from error
    if found != kind:
        raise InputError(f"{path} holds a {found}, not a {kind}. Give the {kind} file.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, but this torchgail reads up to "
            f"{FORMAT_VERSION}. Upgrade torchgail."
        )
    return contents, version


def _fetch(node: dict[str, Any], arrays: Any, device: torch.device | str) -> Any:
    if "__tensor__" in node:
        return torch.from_numpy(arrays[node["__tensor__"]]).to(device)
    if "__array__" in node:
        return arrays[node["__array__"]]
    if "__tuple__" in node:
        return tuple(node["__tuple__"])
    return dict(node["__items__"]) if "__items__" in node else node
