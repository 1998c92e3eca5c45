"""The file format keeps what it is given, and refuses everything else."""

import contextlib
import gc
import pickle
import weakref
import zipfile

import numpy as np
import pytest
import torch

from torchgail import InputError, archive
from torchgail.archive import read_archive, write_archive


class Tripwire:
    """Creates a file if it is ever unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.npz"


def test_nested_numbers_arrays_and_tensors_come_back_as_they_were(path):
    plain = {"huge": 2**100, "none": None, "list": [1.5, "text", np.inf], "scalar": np.int8(3)}
    plain["as an optimiser has them"] = {0: {"betas": (0.9, 0.99)}, (1, "a"): []}
    write_archive(path, "policy", [plain, np.eye(2, dtype=bool), torch.arange(3.0).double()])
    (found, array, tensor), _ = read_archive(path, "policy")
    assert found == plain
    np.testing.assert_array_equal(array, np.eye(2, dtype=bool), strict=True)
    assert (tensor.tolist(), tensor.dtype) == ([0, 1, 2], torch.float64)


@pytest.mark.parametrize("contents", [object(), np.array([{}])])
def test_python_objects_are_not_written_and_the_earlier_file_stays(path, contents):
    write_archive(path, "policy", "earlier")
    with pytest.raises(InputError, match="Cannot save"):
        write_archive(path, "policy", contents)
    assert read_archive(path, "policy")[0] == "earlier"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("flipped_bits", [1, 12])
def test_a_damaged_byte_is_refused_or_harmless(path, flipped_bits):
    weights = np.arange(1000.0)
    write_archive(path, "policy", weights)
    intact = path.read_bytes()
    for position in [*range(200), *range(-150, 0)]:  # Where the formats' headers lie.
        damaged = bytearray(intact)
        damaged[position] ^= flipped_bits
        path.write_bytes(damaged)
        with contextlib.suppress(InputError):
            np.testing.assert_array_equal(read_archive(path, "policy")[0], weights)


@pytest.mark.parametrize("kept", [0, 10, -1])
def test_a_file_cut_short_is_refused(path, kept):
    write_archive(path, "policy", np.arange(10))
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match="damaged"):
        read_archive(path, "policy")


def write_plain_zip(path, _):
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("header", "Not an array.")


@pytest.mark.parametrize(
    "write",
    [
        lambda path, payload: path.write_bytes(pickle.dumps(payload)),
        lambda path, payload: torch.save(payload, path),
        lambda path, payload: np.savez(path, header=np.array([payload])),
        lambda path, _: np.savez(path, observations=np.zeros(3)),
        write_plain_zip,
    ],
    ids=["pickle", "torch", "object-array", "other-npz", "other-zip"],
)
def test_foreign_files_are_refused_without_unpickling(path, write):
    write(path, Tripwire(path.with_name("unpickled")))
    with pytest.raises(InputError, match="not a torchgail policy"):
        read_archive(path, "policy")
    assert list(path.parent.iterdir()) == [path]


def test_a_missing_file_and_one_of_another_kind_are_named(path):
    with pytest.raises(InputError, match="There is no policy"):
        read_archive(path, "policy")
    write_archive(path, "reward", {})
    with pytest.raises(InputError, match="holds a reward, not a policy"):
        read_archive(path, "policy")


@pytest.mark.parametrize(
    ("limit", "message"), [("FORMAT_VERSION", "Upgrade"), ("MAX_BYTES", "expands past")]
)
def test_a_file_too_new_or_too_large_is_refused(path, monkeypatch, limit, message):
    write_archive(path, "policy", {})
    monkeypatch.setattr(archive, limit, 0)
    with pytest.raises(InputError, match=message):
        read_archive(path, "policy")


def test_writing_keeps_no_array_alive_until_the_next_collection(tmp_path):
    alive = weakref.ref(frames := np.zeros(3))
    gc.disable()
    try:
        write_archive(tmp_path / "file", "checkpoint", {"frames": [frames]}, compress=True)
        del frames
        assert alive() is None
    finally:
        gc.enable()
