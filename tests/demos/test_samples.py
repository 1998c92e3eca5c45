"""Files that other libraries wrote, against the same episodes played again in Gymnasium."""

import shutil

import gymnasium as gym
import numpy as np
import pytest

from torchgail.demos.loading import load_demonstrations

LAKE_POLICY = [0, 3, 3, 3, 0, 0, 0, 0, 3, 1, 0, 0, 0, 2, 1, 0]
TASKS = {
    "cartpole": ("CartPole-v1", 5, lambda seen: int(seen @ [0.1, 0.5, 10, 2] > 0), 500),
    "frozenlake": ("FrozenLake-v1", 20, LAKE_POLICY.__getitem__, 0.7),
}
FORMATS = {
    "cartpole.csv": "CSV",
    "cartpole_d4rl.hdf5": "D4RL hdf5",
    "cartpole_imitation_hf": "imitation dataset",
    "cartpole_imitation_legacy.npz": "imitation npz",
    "cartpole_minari_arrow-v0": "Minari arrow",
    "cartpole_minari_hdf5-v0": "Minari hdf5",
    "cartpole_minari_hdf5-v0/data/main_data.hdf5": "Minari hdf5",
    "cartpole_minari_parquet-v0": "Minari parquet",
    "cartpole_sb2.npz": "Stable-Baselines 2 npz",
    "frozenlake.csv": "CSV",
    "frozenlake_minari_hdf5-v0": "Minari hdf5",
}


def task_of(name):
    return next(task for prefix, task in TASKS.items() if name.startswith(prefix))


def replay(env_id, episodes, expert):
    env = gym.make(env_id)
    for seed in range(episodes):
        seen, ended = env.reset(seed=seed)[0], False
        while not ended:
            following, reward, terminated, truncated, _ = env.step(expert(seen))
            yield seen, expert(seen), terminated, truncated, reward, following
            seen, ended = following, terminated or truncated


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_recorded_episodes(samples, name, capsys):
    env_id, episodes, expert, mean_return = task_of(name)
    demos = load_demonstrations(samples / name, env_id)
    *truth, following = map(np.array, zip(*replay(env_id, episodes, expert), strict=True))

    found = demos.observations, demos.actions, demos.terminations, demos.truncations, demos.rewards
    for column, expected in zip(found, truth, strict=True):
        np.testing.assert_allclose(column, expected, atol=1e-6)
    assert (demos.observations.dtype, demos.actions.dtype) == (truth[0].dtype, np.int64)
    if "csv" not in name and "sb2" not in name:
        np.testing.assert_allclose(demos.next_observations, following, atol=1e-6)
    summary = f"{episodes} episodes, {len(following):,} steps, mean return {mean_return:.2f}"
    assert f"({FORMATS[name]}): {summary}" in capsys.readouterr().out


@pytest.mark.parametrize("name", [name for name in FORMATS if not name.endswith("csv")])
@pytest.mark.parametrize("kept", [0, 0.001, 0.6])
def test_a_cut_off_file_is_refused(samples, tmp_path, refusal, name, kept):
    entry = name.split("/")[0]
    source = tmp_path / entry
    (shutil.copytree if (samples / entry).is_dir() else shutil.copy)(samples / entry, source)
    largest = max(
        filter(lambda p: p.is_file(), tmp_path.rglob("*")), key=lambda p: p.stat().st_size
    )
    largest.write_bytes(largest.read_bytes()[: int(kept * largest.stat().st_size)])
    assert " again." in refusal(source, task_of(name)[0])


def test_a_minari_id_is_looked_up_locally(samples, monkeypatch, refusal):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(samples))
    assert len(load_demonstrations("cartpole_minari_arrow-v0", "CartPole-v1")) == 2500
    assert f"no Minari dataset of that id in {samples}" in refusal("cartpole/absent-v0")


def test_minari_states_of_a_smaller_map_are_refused(samples, refusal):
    message = refusal(samples / "frozenlake_minari_hdf5-v0", "FrozenLake8x8-v1")
    assert "has 16 values, but the environment's has 64" in message


def test_paths_add_up_before_episodes_are_taken_and_subsampled(samples, capsys):
    paths = [samples / "cartpole_sb2.npz", str(samples / "cartpole_d4rl.hdf5")]
    demos = load_demonstrations(paths, "CartPole-v1", episodes=7, subsample=20)
    assert (demos.num_episodes, len(demos)) == (7, 175)
    assert "Using 7 episodes, 175 steps kept of 3,500, mean return 500" in capsys.readouterr().out
