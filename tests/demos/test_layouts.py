"""Layouts that the samples do not show, written here as their libraries write them."""

import io
import json
from types import SimpleNamespace

import h5py
import numpy as np
import pyarrow as pa
import pytest
from gymnasium import spaces
from omegaconf import OmegaConf
from PIL import Image

from tests.demos.unchecked import load_unchecked


def test_our_npz_needs_only_its_four_arrays(tmp_path, steps, capsys):
    np.savez(tmp_path / "plain.npz", **steps)
    paths = OmegaConf.create([str(tmp_path / "plain.npz")])
    demos = load_unchecked(paths, "CartPole-v1", verbose=False)
    np.testing.assert_equal({name: getattr(demos, name) for name in steps}, steps)
    assert demos.mean_return is None
    assert not capsys.readouterr().out


def test_a_third_party_sb2_file_with_spare_keys(tmp_path):
    seen = np.linspace(-1, 0, 10).reshape(5, 2)
    np.savez(
        tmp_path / "car.npz",
        states=seen + 1,
        obs=seen,
        actions=np.array([2.0, 0, 1, 1, 2]),
        episode_starts=[True, False, False, True, False],
        episode_returns=[-3.0, -2.0],
        episodes=2,
        notes=np.array([{"never": "opened"}]),
    )
    demos = load_unchecked(tmp_path / "car.npz", "MountainCar-v0")
    np.testing.assert_array_equal(demos.observations, np.float32(seen))
    assert (demos.terminations.tolist(), demos.mean_return) == ([0, 0, 1, 0, 1], -2.5)


def test_an_older_imitation_file_with_one_unfinished_episode(tmp_path):
    np.savez(tmp_path / "one.npz", obs=[0, 4, 8], acts=[1, 1], indices=[], terminal=[False])
    demos = load_unchecked(tmp_path / "one.npz", "FrozenLake-v1")
    assert (demos.observations.tolist(), demos.next_observations.tolist()) == ([0, 4], [4, 8])
    assert demos.truncations.tolist() == [False, True]


def test_a_baselines_file_with_equally_long_episodes(tmp_path, steps):
    by_episode = {"obs": steps["observations"].reshape(2, 3, 4), "acs": np.ones((2, 3, 1))}
    np.savez(tmp_path / "two.npz", **by_episode, ep_rets=[3, 3])
    demos = load_unchecked(tmp_path / "two.npz", "CartPole-v1")
    np.testing.assert_array_equal(demos.observations, steps["observations"])
    assert demos.summary() == "2 episodes, 6 steps, mean return 3.00"


@pytest.mark.parametrize(
    "as_episode",
    [
        lambda seen, actions: (seen, actions),
        lambda seen, actions: {"obs": [*seen, seen[0]], "acts": actions.tolist()},
        lambda seen, actions: list(zip(seen, actions, strict=True)),
        lambda seen, actions: SimpleNamespace(obs=seen, acts=actions, terminal=True, rews=None),
    ],
)
def test_a_list_of_episodes(steps, as_episode):
    parts = (np.split(steps[name], [4]) for name in ("observations", "actions"))
    demos = load_unchecked(list(map(as_episode, *parts)), "CartPole-v1")
    np.testing.assert_array_equal(demos.observations, steps["observations"])
    assert demos.terminations.tolist() == [0, 0, 0, 1, 0, 1]


HANDS = [(14, 10, 0), (20, 3, 1), (12, 1, 1)]


@pytest.mark.parametrize(
    "hands", [HANDS, tuple(HANDS), np.float32(HANDS), tuple(np.transpose(HANDS))]
)
def test_tuple_observations_as_raw_values_tables_or_batches(hands):
    demos = load_unchecked(hands, "Blackjack-v1", actions=[1, 0, 1])
    assert demos.observations.tolist() == HANDS


def test_d4rl_with_dict_observations(tmp_path, env_with):
    with h5py.File(tmp_path / "dict.h5", "w") as file:
        file.update({"observations/b": [1, 2], "observations/a": [[3], [4]], "actions": [0, 1]})
    env = env_with(spaces.Dict(a=spaces.Discrete(5), b=spaces.Discrete(5)))
    assert load_unchecked(tmp_path / "dict.h5", env).observations.tolist() == [(3, 1), (4, 2)]


def jpeg(shade):
    encoded = io.BytesIO()
    Image.new("RGB", (36, 32), (shade,) * 3).save(encoded, format="JPEG")
    return encoded.getvalue()


@pytest.mark.parametrize("storage", ["hdf5", "arrow"])
def test_minari_with_nested_observations_and_jpeg_images(tmp_path, env_with, refusal, storage):
    metadata = {"data_format": storage, "total_episodes": 1, "total_steps": 2}
    (tmp_path / "metadata.json").write_text(json.dumps(metadata))
    frames, rooms = [jpeg(10), jpeg(120), jpeg(250)], [2, 0, 1]
    padded = {
        "actions": [-1, 1, 0],
        "rewards": [1, 1, 0],
        "terminations": [False, True, False],
        "truncations": [False] * 3,
    }
    if storage == "hdf5":
        with h5py.File(tmp_path / "main_data.hdf5", "w") as file:
            file.update({f"episode_0/{name}": values[:2] for name, values in padded.items()})
            file["episode_0/observations/_index_0"] = rooms
            view = file.create_dataset(
                "episode_0/observations/_index_1/view", 3, h5py.vlen_dtype("u1")
            )
            for step, frame in enumerate(frames):
                view[step] = np.frombuffer(frame, np.uint8)
    else:
        seen = [
            {"0": room, "1": {"view": frame}} for room, frame in zip(rooms, frames, strict=True)
        ]
        table = pa.table({"observations": seen, **padded})
        (tmp_path / "0").mkdir()
        with pa.ipc.new_file(tmp_path / "0" / "part-0.arrow", table.schema) as writer:
            writer.write_table(table)

    def env(*shape):
        view = spaces.Dict(view=spaces.Box(0, 255, shape, np.uint8))
        return env_with(spaces.Tuple([spaces.Discrete(3), view]))

    demos = load_unchecked(tmp_path, env(32, 36, 3))
    assert (demos.observations["0"].tolist(), demos.actions.tolist()) == ([2, 0], [-1, 1])
    shades = demos.next_observations["1"]["view"].mean(axis=(1, 2, 3))
    assert shades == pytest.approx([120, 250], abs=1)
    assert demos.mean_return == 2
    assert "of shape (32, 36, 3)" in refusal(tmp_path, env(64, 64, 3))
