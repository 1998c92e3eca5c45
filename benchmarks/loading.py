"""Time and peak memory of loading and checking one and ten million CartPole steps.

    python benchmarks/loading.py [--steps 1000000 10000000] [--formats npz csv]

Every load runs in a fresh process. Memory is the growth of its peak resident size (Linux only),
over the size of the arrays that it returns. Where Minari is installed, its own reader is timed on
the same HDF5 dataset. The exit status is 1 if a target is missed.
"""

import argparse
import json
import re
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import gymnasium as gym
import h5py
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from torchgail.demos.loading import load_demonstrations
from torchgail.envs import make_batched
from torchgail.spaces import Array

LENGTH = 500
MAX_MEMORY_RATIO = 3.0
MAX_SLOWDOWN_PER_STEP = 1.5

Steps = dict[str, Array]


def make_steps(count: int) -> Steps:
    """Balance one pole for each episode."""
    poles = make_batched(
        gym.make("CartPole-v1").unwrapped, count // LENGTH, np.random.default_rng(0)
    )
    seen, actions = [poles.reset(np.ones(poles.size, bool))], []
    for _ in range(LENGTH):
        actions.append((seen[-1] @ [0.03, 0.1, 1, 0.3] > 0).astype(np.int64))
        seen.append(poles.step(actions[-1])[0])
    return {
        "observations": np.stack(seen[:-1], 1).reshape(count, 4),
        "actions": np.stack(actions, 1).ravel(),
        "rewards": np.ones(count),
        "terminations": np.zeros(count, bool),
        "truncations": np.arange(count) % LENGTH == LENGTH - 1,
    }


def padded_episodes(steps: Steps) -> Steps:
    """Index by episode, with one more row for the final observation."""
    by_episode = {name: v.reshape(-1, LENGTH, *v.shape[1:]) for name, v in steps.items()}
    padded = {name: np.concatenate([v, v[:, :1]], axis=1) for name, v in by_episode.items()}
    poles = make_batched(gym.make("CartPole-v1").unwrapped, 1, np.random.default_rng(0))
    last = poles.placed_at(padded["observations"][:, -2])
    padded["observations"][:, -1] = last.step(padded["actions"][:, -2])[0]
    return padded


def write_npz(path: Path, steps: dict[str, Any]) -> None:
    with path.open("wb") as file:
        np.savez(file, **steps)


def write_sb2(path: Path, steps: Steps) -> None:
    starts = np.roll(steps["truncations"], 1)
    arrays = {"obs": steps["observations"], "actions": steps["actions"][:, None]}
    write_npz(path, {**arrays, "rewards": steps["rewards"], "episode_starts": starts})


def write_d4rl(path: Path, steps: Steps) -> None:
    with h5py.File(path, "w") as file:
        for name in ("observations", "actions", "rewards"):
            file[name] = steps[name].astype(np.float32)
        file["terminals"], file["timeouts"] = steps["terminations"], steps["truncations"]


def write_minari(path: Path, steps: Steps, storage: str) -> None:
    count, padded = len(steps["actions"]), padded_episodes(steps)
    path.mkdir()
    metadata = {"data_format": storage, "total_steps": count, "total_episodes": count // LENGTH}
    metadata |= {
        "dataset_id": "pole-v0",
        "minari_version": "0.5.3",
        "action_space": '{"type": "Discrete", "dtype": "int64", "start": 0, "n": 2}',
        "observation_space": json.dumps(
            {"type": "Box", "dtype": "float32", "shape": [4], "low": [-9] * 4, "high": [9] * 4}
        ),
    }
    (path / "metadata.json").write_text(json.dumps(metadata))
    if storage == "hdf5":
        with h5py.File(path / "main_data.hdf5", "w") as file:
            for number in range(count // LENGTH):
                group = file.create_group(f"episode_{number}")
                group.attrs.update(id=number, total_steps=LENGTH)
                group.create_group("infos")
                for name, episodes in padded.items():  # Minari leaves each array room to grow.
                    rows = episodes[number, : LENGTH + (name == "observations")]
                    group.create_dataset(name, data=rows, maxshape=(None, *rows.shape[1:]))
        return
    for number in range(count // LENGTH):
        columns = {name: episodes[number] for name, episodes in padded.items()}
        table = pa.table(columns | {"observations": lists(columns["observations"])})
        (path / str(number)).mkdir()
        target = path / str(number) / f"part-0.{storage}"
        if storage == "parquet":
            pyarrow.parquet.write_table(table, target)
        else:
            with pa.ipc.new_file(target, table.schema) as writer:
                writer.write_table(table)


def write_imitation(path: Path, steps: Steps) -> None:
    padded = padded_episodes(steps)
    columns = {
        "obs": lists(padded["observations"]),
        "acts": lists(padded["actions"][:, :-1]),
        "rews": lists(padded["rewards"][:, :-1]),
        "terminal": np.ones(len(padded["actions"]), bool),
    }
    table = pa.table(columns)
    path.mkdir()
    (path / "state.json").write_text(json.dumps({"_data_files": [{"filename": "data.arrow"}]}))
    with pa.ipc.new_stream(path / "data.arrow", table.schema) as writer:
        writer.write_table(table, max_chunksize=1_000)


def write_csv(path: Path, steps: Steps) -> None:
    episode, step = np.divmod(np.arange(len(steps["actions"])), LENGTH)
    columns = {f"obs_{i}": column for i, column in enumerate(steps["observations"].T)}
    columns |= {name: values for name, values in steps.items() if values.ndim == 1}
    pyarrow.csv.write_csv(pa.table({"episode": episode, "step": step, **columns}), path)


def lists(values: Array) -> Any:
    if values.ndim == 1:
        return pa.array(values)
    offsets = np.arange(len(values) + 1, dtype=np.int32) * values.shape[1]
    return pa.ListArray.from_arrays(offsets, lists(values.reshape(-1, *values.shape[2:])))


WRITERS: dict[str, Callable[[Path, Steps], None]] = {
    "npz": write_npz,
    "sb2": write_sb2,
    "d4rl": write_d4rl,
    "minari-hdf5": lambda path, steps: write_minari(path, steps, "hdf5"),
    "minari-arrow": lambda path, steps: write_minari(path, steps, "arrow"),
    "minari-parquet": lambda path, steps: write_minari(path, steps, "parquet"),
    "imitation": write_imitation,
    "csv": write_csv,
}


def resident_bytes(field: str) -> int:
    (kibibytes,) = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024


def measure(path: Path, small: Path) -> tuple[float, float]:
    """Return the seconds and the memory ratio of one load, after a small one did the imports."""
    load_demonstrations(small, "CartPole-v1", verbose=False)
    before, start = resident_bytes("VmRSS"), time.perf_counter()
    demos = load_demonstrations(path, "CartPole-v1", verbose=False)
    seconds = time.perf_counter() - start
    own = sum(value.nbytes for value in vars(demos).values() if isinstance(value, np.ndarray))
    return seconds, (resident_bytes("VmHWM") - before) / own


def time_minari(count: int) -> float:
    from minari import MinariDataset

    with tempfile.TemporaryDirectory() as folder:
        write_minari(Path(folder, "data"), make_steps(count), "hdf5")
        start = time.perf_counter()
        assert sum(map(len, MinariDataset(Path(folder, "data")).iterate_episodes())) == count
        return time.perf_counter() - start


def run(name: str, count: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        path, small = Path(folder, "large"), Path(folder, "small")
        WRITERS[name](path, make_steps(count))
        WRITERS[name](small, make_steps(2 * LENGTH))
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            return pool.submit(measure, path, small).result()


def main() -> int:
    parser = argparse.ArgumentParser(description="Measure the loading of demonstrations.")
    parser.add_argument("--steps", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--formats", nargs="+", choices=WRITERS, default=list(WRITERS))
    options = parser.parse_args()
    counts = sorted(max(1, count // LENGTH) * LENGTH for count in options.steps)
    print("| Format |", *(f"{count:,} steps |" for count in counts), "Targets |")
    print("| --- " * (len(counts) + 2) + "|")
    all_met = True
    for name in options.formats:
        results = [run(name, count) for count in counts]
        slowdown = (results[-1][0] / counts[-1]) / (results[0][0] / counts[0])
        met = slowdown <= MAX_SLOWDOWN_PER_STEP and all(r <= MAX_MEMORY_RATIO for _, r in results)
        cells = (f"{seconds:.2f} s, {ratio:.1f}× |" for seconds, ratio in results)
        print(f"| {name} |", *cells, "met |" if met else "missed |", flush=True)
        all_met &= met
        if name == "minari-hdf5" and find_spec("minari"):
            theirs = [time_minari(count) for count in counts]
            met = all(ours <= seconds for (ours, _), seconds in zip(results, theirs, strict=True))
            cells = (f"{seconds:.2f} s |" for seconds in theirs)
            print("| Minari's own reader |", *cells, "met |" if met else "missed |", flush=True)
            all_met &= met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
