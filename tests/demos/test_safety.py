"""A data file cannot run code, reach other files or fill the memory."""

import json
import pickle
import subprocess
import sys
import zipfile

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

from torchgail.demos import limits
from torchgail.demos.loading import load_demonstrations
from torchgail.errors import MissingExtraError


class Touches:
    """Creates a file when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize("kind", ["npz", "npy", "pkl"])
def test_pickles_are_refused_unopened(tmp_path, refusal, kind):
    path, objects = tmp_path / f"expert.{kind}", np.array([Touches(tmp_path / "ran")])
    if kind == "npz":
        np.savez(path, obs=objects, acs=objects)
    elif kind == "npy":
        np.save(path, objects)
    else:
        path.write_bytes(pickle.dumps(objects))
    assert "open it in your own script" in refusal(path)
    assert not (tmp_path / "ran").exists()


def test_a_newer_format_version_is_refused(tmp_path, steps, refusal):
    np.savez(tmp_path / "new.npz", **steps, format_version=2)
    assert "Upgrade torchgail" in refusal(tmp_path / "new.npz")


@pytest.mark.parametrize(("rows", "cause"), [(10**12, "the limit is 4 GiB"), (10**6, "cut off")])
def test_an_npz_is_judged_by_its_headers(tmp_path, refusal, rows, cause):
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive:
        for name in ("obs.npy", "actions.npy"):
            with archive.open(name, "w") as member:
                header = {"descr": "<f8", "fortran_order": False, "shape": (rows,)}
                np.lib.format.write_array_header_1_0(member, header)
    assert cause in refusal(tmp_path / "huge.npz")


@pytest.mark.parametrize("kind", ["huge", "link", "soft link", "external", "virtual"])
def test_hdf5_reads_only_bounded_data_from_the_file_itself(tmp_path, refusal, kind):
    other = tmp_path / "other.h5"
    with h5py.File(other, "w") as file:
        file["values"] = np.zeros((2, 4))
    with h5py.File(tmp_path / "expert.h5", "w") as file:
        file["actions"], file["outside"] = [0, 1], h5py.ExternalLink(other, "/")
        if kind == "huge":
            file.create_dataset("obs", (10**12, 4), "f4", chunks=(100, 4))
        elif kind == "link":
            file["obs"] = h5py.ExternalLink(other, "values")
        elif kind == "soft link":
            file["obs"] = h5py.SoftLink("/outside/values")
        elif kind == "external":
            file.create_dataset("obs", (2, 4), "u1", external=[(other, 0, 8)])
        else:
            layout = h5py.VirtualLayout((2, 4), "f8")
            layout[:] = h5py.VirtualSource(other, "values", (2, 4))
            file.create_virtual_dataset("obs", layout)
    cause = "the limit is 4 GiB" if kind == "huge" else "expected data in the file itself"
    assert cause in refusal(tmp_path / "expert.h5")


def write_imitation(folder, shard, compression=None):
    folder.mkdir()
    (folder / "state.json").write_text(json.dumps({"_data_files": [{"filename": shard}] * 2}))
    table = pa.table({"obs": [[0, 4]], "acts": [[1]], "terminal": [False]})
    options = pa.ipc.IpcWriteOptions(compression=compression)
    with pa.ipc.new_stream(folder / shard, table.schema, options=options) as writer:
        writer.write_table(table)
    return folder


def test_shards_are_read_only_if_inside_the_folder_and_uncompressed(tmp_path, refusal):
    env = "FrozenLake-v1"
    assert load_demonstrations(write_imitation(tmp_path / "a", "0.arrow"), env).num_episodes == 2
    assert "own folder" in refusal(write_imitation(tmp_path / "b", "../0.arrow"), env)
    assert "is compressed" in refusal(write_imitation(tmp_path / "c", "0.arrow", "zstd"), env)


def test_parquet_is_judged_by_its_values_not_its_bytes(tmp_path, refusal, monkeypatch):
    metadata = {"data_format": "parquet", "total_episodes": 1, "total_steps": 1}
    (tmp_path / "metadata.json").write_text(json.dumps(metadata))
    (tmp_path / "0").mkdir()
    table = pa.table({"observations": np.zeros(100_000)})
    pyarrow.parquet.write_table(table, tmp_path / "0" / "part-0.parquet")
    monkeypatch.setattr(limits, "MAX_BYTES", 100_000)
    assert "the limit is" in refusal(tmp_path)


def test_widening_and_text_count_against_the_limit(tmp_path, refusal, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    narrow = np.zeros(1000, np.uint8)
    assert "1,000 steps would" in refusal(narrow, "FrozenLake-v1", actions=narrow)
    (tmp_path / "long.csv").write_text("obs,action\n" + "0,0\n" * 1000)
    assert "the table would" in refusal(tmp_path / "long.csv", "FrozenLake-v1")


def test_a_missing_library_gives_the_command_that_installs_it(samples, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(MissingExtraError, match=r"pip install .*\[formats\]"):
        load_demonstrations(samples / "cartpole_d4rl.hdf5", "CartPole-v1")


def test_reading_an_npz_imports_no_heavy_library(samples):
    script = (
        "import sys; from torchgail.demos import loading, recording;"
        "loading.load_demonstrations(sys.argv[1], 'CartPole-v1', verbose=False);"
        "print(*{'torch', 'h5py', 'pyarrow', 'pandas'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, samples / "cartpole_sb2.npz"]
    assert subprocess.run(command, capture_output=True, check=True).stdout.split() == []
