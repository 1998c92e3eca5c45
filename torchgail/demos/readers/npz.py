"""npz files with one row a step: ours, Stable-Baselines 2's, and others named like them."""

import zipfile
from dataclasses import fields
from pathlib import Path
from typing import Any

from torchgail.demos.columns import Columns, find_columns, listed
from torchgail.demos.demonstrations import FORMAT_VERSION, Demonstrations
from torchgail.demos.readers.episodes import join_episodes
from torchgail.demos.readers.imitation import read_imitation_npz
from torchgail.demos.readers.numpy_files import CONVERT_PICKLE, array_names, read_members
from torchgail.errors import InputError

OWN_FORMAT = "torchgail npz"
_REQUIRED = {"observations", "actions", "terminations", "truncations"}


def read_npz(path: Path) -> Columns | Demonstrations:
    with zipfile.ZipFile(path) as archive:
        names = set(array_names(archive))
        if any(name.endswith(".pkl") for name in archive.namelist()) and not names:
            raise InputError(f"found a pickle from torch.save, expected arrays. {CONVERT_PICKLE}")
        if "format_version" in names:
            _check_version(archive)
            if names >= _REQUIRED:
                return _read_saved(archive, names)
        if names >= {"obs", "acts", "indices", "terminal"}:
            return read_imitation_npz(archive)
        arrays = read_members(archive, find_columns(array_names(archive) or archive.namelist()))
    if names >= {"acs", "ep_rets"}:
        return _by_episode(arrays)
    if names >= {"obs", "episode_starts"}:
        return Columns("Stable-Baselines 2 npz", arrays)
    return Columns(OWN_FORMAT if names >= _REQUIRED else "npz", arrays)


def _check_version(archive: zipfile.ZipFile) -> None:
    version = read_members(archive, {"version": "format_version"})["version"]
    if version.shape or version.dtype.kind not in "iu" or version > FORMAT_VERSION:
        raise InputError(
            f"`format_version` is {listed([version])}, but this torchgail reads up to version "
            f"{FORMAT_VERSION}. Upgrade torchgail."
        )


def _read_saved(archive: zipfile.ZipFile, names: set[str]) -> Demonstrations:
    """Reopen what `Demonstrations.save` wrote, in which nothing is left to infer."""
    saved = {field.name: field.name for field in fields(Demonstrations) if field.name in names}
    arrays: dict[str, Any] = read_members(archive, saved)
    has_boundaries = bool(arrays.pop("has_boundaries", True))
    return Demonstrations(**arrays, has_boundaries=has_boundaries)


def _by_episode(arrays: dict[str, Any]) -> Columns:
    """openai/baselines indexes by episode first, which needs no pickle if all are as long."""
    returns = arrays.pop("episode_returns")
    episodes = zip(*arrays.values(), strict=True)
    columns = join_episodes(
        "openai/baselines npz", (dict(zip(arrays, episode, strict=True)) for episode in episodes)
    )
    columns.arrays["episode_returns"] = returns
    return columns
