"""The `imitation` library's dataset folders, and the npz files of its version 0.3."""

import zipfile

import numpy as np

from torchgail.demos.columns import Columns
from torchgail.demos.readers.episodes import with_episode_starts
from torchgail.demos.readers.numpy_files import array_names, read_members
from torchgail.demos.rows import as_array
from torchgail.demos.validation import one_number_each
from torchgail.errors import InputError
from torchgail.spaces import Array

# `infos` is left alone: in both layouts, decoding it can run code.
KEYS = ("obs", "acts", "terminal", "rews")


def read_imitation_npz(archive: zipfile.ZipFile) -> Columns:
    present = array_names(archive)
    arrays = read_members(archive, {key: key for key in (*KEYS, "indices") if key in present})
    arrays = {key: as_array(values, key) for key, values in arrays.items()}
    splits = arrays.pop("indices")
    splits = one_number_each(splits, "indices", len(splits), "episode").astype(np.int64)
    return _columns("imitation npz", arrays, np.diff(splits, prepend=0, append=len(arrays["acts"])))


def _columns(format_name: str, arrays: dict[str, Array], lengths: Array) -> Columns:
    """Separate the observations, of which each episode has one more than it has actions."""
    steps, episodes, seen = len(arrays["acts"]), len(lengths), arrays.pop("obs")
    if (lengths < 1).any():
        raise InputError(
            f"episode {lengths.argmin()} has {lengths.min()} steps, expected at least one. "
            "Save the trajectories again."
        )
    if len(seen) != steps + episodes:
        raise InputError(
            f"`obs` has {len(seen):,} rows, expected {steps + episodes:,}: one for each action "
            "and one more for each episode. Save the trajectories again."
        )
    last_rows = np.cumsum(lengths) - 1
    finals = last_rows + np.arange(episodes) + 1
    # `terminal` is true at a time limit too, so it only tells that the episode finished.
    finished = one_number_each(arrays["terminal"], "terminal", episodes, "episode")
    dones = np.zeros(steps, finished.dtype)
    dones[last_rows] = finished
    columns = {
        "observations": np.delete(seen, finals, axis=0),
        "next_observations": np.delete(seen, finals - lengths, axis=0),
        "actions": arrays["acts"],
        "dones": dones,
    }
    if "rews" in arrays:
        columns["rewards"] = arrays["rews"]
    return with_episode_starts(format_name, columns, lengths)
