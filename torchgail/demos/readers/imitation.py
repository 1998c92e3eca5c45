"""The `imitation` library's dataset folders, and the npz files of its version 0.3."""

import json
import zipfile
from pathlib import Path

import numpy as np

from torchgail.demos.columns import Columns, listed
from torchgail.demos.limits import SizeBudget
from torchgail.demos.readers.arrow_files import read_arrow, require, to_numpy, unnest
from torchgail.demos.readers.episodes import with_episode_starts
from torchgail.demos.readers.numpy_files import array_names, read_members
from torchgail.demos.rows import as_array
from torchgail.demos.validation import one_number_each
from torchgail.errors import InputError
from torchgail.spaces import Array

# `infos` is left alone: in both layouts, decoding it can run code.
KEYS = ("obs", "acts", "terminal", "rews")


def read_imitation_folder(folder: Path) -> Columns:
    budget, shards = SizeBudget(), []
    for entry in json.loads((folder / "state.json").read_bytes())["_data_files"]:
        name = entry["filename"]
        if Path(name).name != name:
            raise InputError(
                f"state.json lists the shard {listed([name])}, expected a file in the dataset's "
                "own folder. Save the trajectories again."
            )
        shards.append(_read_shard(folder / name, budget))
    if not shards:
        raise InputError("state.json lists no shards, expected at least one. Save episodes first.")
    arrays = {key: np.concatenate([shard.pop(key) for shard in shards]) for key in list(shards[0])}
    return _columns("imitation dataset", arrays, arrays.pop("lengths"))


def _read_shard(path: Path, budget: SizeBudget) -> dict[str, Array]:
    """Read a table with one row an episode."""
    table = read_arrow(path, KEYS, budget)
    require(table, KEYS[:3], path)
    arrays = {"terminal": to_numpy(table.pop("terminal"), "terminal")}
    counts = {}
    for key, lists in table.items():
        counts[key], arrays[key] = unnest(lists, key)
    for key, found in counts.items():
        expected = counts["acts"] + (key == "obs")
        if (wrong := np.flatnonzero(found != expected)).size:
            raise InputError(
                f"episode {wrong[0]} of {path.name} has {found[wrong[0]]} rows of `{key}`, "
                f"expected {expected[wrong[0]]}. Save the trajectories again."
            )
    return arrays | {"lengths": counts["acts"]}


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
