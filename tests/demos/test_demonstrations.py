from dataclasses import replace

import numpy as np
import pytest

from tests.demos.unchecked import load_unchecked
from torchgail.demos.demonstrations import Demonstrations
from torchgail.errors import InputError, TorchgailError


def episodes(*ends):
    """Build episodes from (length, terminated). The observation is the step, and pays 2."""
    times = np.concatenate([np.arange(length) for length, _ in ends])
    is_last = np.append(times[1:] == 0, True)
    terminated = np.concatenate([np.full(length, flag) for length, flag in ends])
    return Demonstrations(
        np.tile(times[:, None], 4).astype(np.float32),
        times % 2,
        is_last & terminated,
        is_last & ~terminated,
        rewards=np.full(len(times), 2.0),
    )


def test_occupancy_discounts_rows_and_gives_terminations_their_tail():
    weights, absorbed = episodes((2, True), (3, False)).occupancy(0.5)
    masses = np.array([1, 0.5, 1, 0.5, 0.25, 0.25 + 0.125 + 0.125])
    assert [*weights, absorbed] == pytest.approx(masses / masses.sum())


@pytest.mark.parametrize("every", [2, 7, 1000])
def test_subsampling_keeps_the_original_times_lengths_and_absorbing_mass(every):
    whole = episodes((30, True), (200, False), (3, True), (200, False))
    sparse = whole.subsample(every)
    weights, absorbed = sparse.occupancy(0.95)

    assert absorbed == pytest.approx(whole.occupancy(0.95)[1])
    assert weights.sum() + absorbed == pytest.approx(1)
    assert (sparse.num_episodes, sparse.mean_length, sparse.horizon) == (4, 108.25, 200)
    assert sparse.mean_return == 216.5
    assert sparse.times.tolist() == sparse.observations[:, 0].tolist()
    assert sparse.terminations[sparse.last_rows].tolist() == [True, False, True, False]


def test_subsampling_starts_each_episode_a_step_later():
    sparse = episodes((6, True), (6, True), (1, True)).subsample(3)
    weights, _ = sparse.occupancy(0.9)
    assert sparse.times.tolist() == [0, 3, 1, 4, 0]
    assert weights[3] / weights[2] == pytest.approx(0.9**3)


@pytest.mark.parametrize(
    ("ends", "horizon"),
    [
        ([(200, False), (200, False)], 200),
        ([(200, False), (190, True)], 200),
        ([(27, True), (200, False)], 200),
        ([(200, False)], 200),
        ([(80, True), (75, True), (85, False)], None),
        ([(80, True), (20, False)], None),
        ([(80, True)], None),
    ],
)
def test_horizon_is_set_only_by_a_real_cut(ends, horizon):
    assert episodes(*ends).horizon == horizon


def test_an_abandoned_episode_sets_no_horizon():
    demos = episodes((6, True), (30, False))
    assert replace(demos, episode_returns=np.array([1, np.nan])).horizon is None


def test_first_takes_whole_episodes():
    demos = episodes((2, True), (3, False), (9, True))
    assert demos.first(2).summary() == "2 episodes, 5 steps, mean return 5.00"
    with pytest.raises(InputError, match="Asked for 4 episodes, but the demonstrations hold 3"):
        demos.first(4)


def test_whole_and_subsampled_sets_add_up():
    parts = [episodes((4, True)), episodes((6, False)).subsample(3)]
    joined = Demonstrations.concatenate(parts)
    assert joined.times.tolist() == [0, 1, 2, 3, 0, 3]
    assert joined.summary() == "2 episodes, 6 steps kept of 10, mean return 10.00"


@pytest.mark.parametrize("has_boundaries", [True, False])
def test_a_saved_set_reopens_whole(tmp_path, has_boundaries):
    demos = episodes((30, True), (50, False))
    if not has_boundaries:
        demos = load_unchecked(demos.observations, "CartPole-v1", actions=demos.actions)
    demos = demos.subsample(4)
    path = tmp_path / "new" / "expert.data"
    demos.save(path)

    assert list(path.parent.iterdir()) == [path]
    reopened = load_unchecked(path, "CartPole-v1")
    assert reopened.has_boundaries == has_boundaries
    np.testing.assert_equal(vars(reopened), vars(demos))


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def fill_the_disk(file, *_, **__):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    path = tmp_path / "expert.npz"
    path.write_bytes(b"old")
    monkeypatch.setattr(np.lib.format, "write_array", fill_the_disk)
    with pytest.raises(TorchgailError, match="No space left"):
        episodes((2, True)).save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
