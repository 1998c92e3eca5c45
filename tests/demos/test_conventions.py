"""The same real episodes, in the containers and conventions that other recorders use."""

import json
from types import SimpleNamespace

import gymnasium as gym
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
import torch

from tests.demos.played import assert_same_steps, cut, outline, random_episodes, table, true_outline
from torchgail import load_demonstrations
from torchgail.demos import limits

FALLS = random_episodes("CartPole-v1", 4, seed=3)
TIMED_OUT = cut(FALLS[1], slice(9)) | {"truncated": np.arange(9) == 8, "done": np.arange(9) == 8}
EPISODES = [FALLS[0], TIMED_OUT, *FALLS[2:]]
STEPS = table(EPISODES, "reward", "next_obs", "terminated", "truncated", "done", "episode", "step")


def some(*names, episode=STEPS):
    return {name: episode[name] for name in ("obs", "action", *names)}


def listed(columns):
    return {name: column.tolist() for name, column in columns.items()}


def records(columns):
    return [
        dict(zip(columns, row, strict=True)) for row in zip(*listed(columns).values(), strict=True)
    ]


def frame(columns):
    seen = {f"obs_{i}": column for i, column in enumerate(columns["obs"].T)}
    return pd.DataFrame(seen | {k: v for k, v in columns.items() if k != "obs"})


def with_final(episode):
    return np.vstack([episode["obs"], episode["next_obs"][-1:]])


def padded(name, filler=0):
    longest = max(len(x["step"]) for x in EPISODES)
    stack = np.full((len(EPISODES), longest, *STEPS[name].shape[1:]), filler, STEPS[name].dtype)
    for row, episode in zip(stack, EPISODES, strict=True):
        row[: len(episode[name])] = episode[name]
    return stack


def d3rlpy_1(path):
    with h5py.File(path, "w") as file:
        file.update(observations=STEPS["obs"], actions=STEPS["action"], version="1.0")
        file.update(terminals=1.0 * STEPS["terminated"], episode_terminals=1.0 * STEPS["done"])


def d3rlpy_2(path):
    with h5py.File(path, "w") as file:
        file["num_episodes"] = len(EPISODES)
        for i, x in enumerate(EPISODES):
            file[f"observations_{i}"], file[f"terminated_{i}"] = x["obs"], x["terminated"][-1]
            file[f"actions_{i}"], file[f"rewards_{i}"] = x["action"][:, None], x["reward"][:, None]


def minari_with_some_final_observations(path):
    path.mkdir()
    counts = {"total_episodes": len(EPISODES), "total_steps": len(STEPS["step"])}
    (path / "metadata.json").write_text(json.dumps(counts))
    with h5py.File(path / "main_data.hdf5", "w") as file:
        for i, x in enumerate(EPISODES):
            file.create_group(f"episode_{i}").update(
                observations=with_final(x) if i % 2 else x["obs"],
                actions=x["action"],
                terminations=x["terminated"],
                truncations=x["truncated"],
            )


def imitation_shards(path):
    (path / "data").mkdir(parents=True)
    (path / "README.md").write_text("# A card")
    for number in (0, 1):
        rows = [
            {
                "obs": with_final(x).tolist(),
                "acts": x["action"].tolist(),
                "infos": ["{}"],
                "terminal": True,
            }
            for x in EPISODES[2 * number :][:2]
        ]
        shard = path / "data" / f"train-0000{number}-of-00002.parquet"
        pyarrow.parquet.write_table(pa.Table.from_pylist(rows), shard, row_group_size=1)


def traces(path):
    path.mkdir()
    (path / "config.json").write_text('{"seed": 1}')
    for number, x in zip((2, 9, 10, 11), EPISODES, strict=True):
        codes = x["terminated"] + 2 * x["truncated"]
        np.savez(path / f"trace-{number}.npz", states=x["obs"], actions=x["action"], terminal=codes)


def tables_in_a_folder(path):
    path.mkdir()
    for number, x in enumerate(EPISODES):
        frame(some(episode=x)).to_csv(path / f"run{number}.csv")


def column_files(path):
    path.mkdir()
    for name, column in some("done").items():
        np.save(path / f"{name}.npy", column)


def rllib(path):
    """Batches of five steps, from two episodes in turn."""
    names = {"obs": "obs", "new_obs": "next_obs", "actions": "action", "t": "step", "dones": "done"}
    batches = [
        {"type": "SampleBatch", "eps_id": [2**60 + k] * len(x["step"][start : start + 5])}
        | {ours: x[name][start : start + 5].tolist() for ours, name in names.items()}
        for start in range(0, 100, 5)
        for k, x in enumerate(EPISODES)
        if start < len(x["step"])
    ]
    path.write_text("\n".join(map(json.dumps, batches)))


def rows_with_no_action(path, is_first):
    blank = [np.nan]
    parts = [
        frame(
            {
                "obs": with_final(x),
                "action": np.r_[blank, x["action"]] if is_first else np.r_[x["action"], blank],
            }
        )
        for x in EPISODES
    ]
    pd.concat(parts, keys=range(len(parts)), names=["episode", ""]).to_csv(path)


def stable_baselines_3(path):
    steps = frame(some("done"))
    steps["TimeLimit.truncated"] = np.where(STEPS["truncated"], "True", "")
    steps.to_csv(path)


def tensors(columns):
    return {name: torch.as_tensor(column) for name, column in columns.items()}


def npz(path, **arrays):
    with path.open("wb") as file:
        np.savez(file, **arrays)


LENGTHS = [len(x["step"]) for x in EPISODES]
WRITERS = {
    **{f.__name__: f for f in (d3rlpy_1, d3rlpy_2, minari_with_some_final_observations, rllib)},
    **{f.__name__: f for f in (imitation_shards, traces, tables_in_a_folder, column_files)},
    "stable_baselines_3": stable_baselines_3,
    "final rows": lambda path: rows_with_no_action(path, False),
    "first rows": lambda path: rows_with_no_action(path, True),
    "JSON columns": lambda path: path.write_text(json.dumps(listed(some("done")))),
    "JSON steps": lambda path: path.write_text(json.dumps(records(some("done")), indent=1)),
    "JSON Lines": lambda path: path.write_text("\n".join(map(json.dumps, records(some("step"))))),
    "JSON episodes": lambda path: path.write_text(
        json.dumps(
            {"env": "pole", "episodes": [{"steps": records(some(episode=x))} for x in EPISODES]}
        )
    ),
    "JSON by episode": lambda path: path.write_text(
        json.dumps({name: [x[name].tolist() for x in EPISODES] for name in ("obs", "action")})
    ),
    "JSON from pandas": lambda path: frame(some("done")).to_json(path),
    "Parquet steps": lambda path: frame(some("episode")).to_parquet(path),
    "no header": lambda path: np.savetxt(path, np.c_[STEPS["obs"], STEPS["action"]]),
    "tensors": lambda path: torch.save(tensors(some("done")), path),
    "tensors by episode": lambda path: torch.save(
        [tensors(some(episode=x)) for x in EPISODES], path
    ),
    "padded tensors": lambda path: torch.save(
        tensors({"states": padded("obs", 1), "actions": padded("action"), "lengths": LENGTHS}), path
    ),
    "padded with zeros": lambda path: npz(
        path, obs=padded("obs"), actions=padded("action")[..., None]
    ),
    "one-hot actions": lambda path: npz(
        path, **some("done") | {"action": np.eye(2)[STEPS["action"]]}
    ),
}


@pytest.mark.parametrize("layout", WRITERS)
def test_every_layout_gives_the_played_episodes(tmp_path, layout):
    WRITERS[layout](tmp_path / "data")
    demos = load_demonstrations(tmp_path / "data", "CartPole-v1")
    assert_same_steps(demos, EPISODES, atol=1e-7)
    assert outline(demos) == true_outline(EPISODES)


@pytest.mark.parametrize("layout", ["d3rlpy_1", "d3rlpy_2", "traces", "stable_baselines_3"])
def test_these_layouts_say_how_episodes_ended(tmp_path, layout, capsys):
    WRITERS[layout](tmp_path / "data")
    demos = load_demonstrations(tmp_path / "data", "CartPole-v1", check=False)
    assert outline(demos) == true_outline(EPISODES)
    assert "Inferred" not in capsys.readouterr().out


class Transitions(SimpleNamespace):
    """As in imitation, it can also be indexed, a step at a time."""

    def __getitem__(self, row):
        return {name: column[row] for name, column in vars(self).items()}


class DictObs:
    def __init__(self, **parts):
        self.parts = parts

    def unwrap(self):
        return self.parts


@pytest.mark.parametrize(
    "source",
    [
        Transitions(
            obs=STEPS["obs"], acts=STEPS["action"], next_obs=STEPS["next_obs"], dones=STEPS["done"]
        ),
        frame(some("done")),
        records(some("episode")),
        tensors(some("done")),
    ],
    ids=["Transitions", "DataFrame", "records", "tensors"],
)
def test_containers_in_python(source):
    demos = load_demonstrations(source, "CartPole-v1")
    assert_same_steps(demos, EPISODES)
    assert outline(demos) == true_outline(EPISODES)


def test_imitations_dict_observations(env_with):
    env = env_with(gym.spaces.Dict(a=gym.spaces.Discrete(5), b=gym.spaces.Box(0, 9, (2,))))
    seen = DictObs(b=np.array([[1, 2], [3, 4], [5, 6]]), a=np.array([4, 0, 1]))
    demos = load_demonstrations([SimpleNamespace(obs=seen, acts=np.array([0, 1]))], env)
    assert demos.observations["a"].tolist() == [4, 0]
    assert demos.next_observations["b"].tolist() == [[3, 4], [5, 6]]


def test_stacked_one_hot_states():
    route, moves = [0, 4, 8, 9, 10, 14], [1, 1, 2, 2, 1, 2]
    stacks = {"obs": np.eye(16)[[route] * 3], "actions": np.eye(4)[[moves] * 3]}
    demos = load_demonstrations(stacks, gym.make("FrozenLake-v1", is_slippery=False))
    assert (demos.observations.tolist(), outline(demos)) == (route * 3, ["6T"] * 3)


@pytest.mark.parametrize(("shape", "order"), [((5, 6, 3), (0, 3, 1, 2)), ((3, 5, 6), (0, 2, 3, 1))])
def test_channels_move_to_where_the_space_has_them(env_with, shape, order):
    images = np.random.default_rng(0).integers(255, size=(4, *shape), dtype=np.uint8)
    env = env_with(gym.spaces.Box(0, 255, shape, np.uint8))
    demos = load_demonstrations(images.transpose(order), env, actions=[0] * 4)
    np.testing.assert_array_equal(demos.observations, images)


def test_a_blank_reward_leaves_only_its_own_episode_without_a_return():
    rewards = np.r_[np.nan, STEPS["reward"][1:]]
    demos = load_demonstrations(some("done") | {"reward": rewards}, "CartPole-v1")
    assert demos.mean_return == np.mean(LENGTHS[1:])


def test_a_damaged_file_in_a_folder_is_named(tmp_path, refusal):
    traces(tmp_path / "data")
    (tmp_path / "data" / "trace-9.npz").write_bytes(b"PK\x03\x04 and no more")
    assert "'trace-9.npz': the data is cut off" in refusal(tmp_path / "data")


def test_torch_files_give_tensors_and_nothing_else(tmp_path, refusal):
    torch.save({"obs": SimpleNamespace()}, tmp_path / "object.pt")
    assert "open it in your own script" in refusal(tmp_path / "object.pt")
    torch.save({"obs": torch.zeros(1).expand(10**10), "actions": 0}, tmp_path / "view.pt")
    assert "the limit is 4 GiB" in refusal(tmp_path / "view.pt")


LONG = [x | {"episode": np.full(len(x["step"]), k)} for k, x in enumerate(FALLS * 150)]


@pytest.mark.parametrize("layout", ["npz", "saved", "hdf5", "minari", "csv", "folder", "parquet"])
def test_the_first_episodes_of_a_source_that_is_too_large_whole(
    tmp_path, refusal, monkeypatch, layout
):
    path, steps = tmp_path / "data", table(LONG, "done", "reward")
    if layout == "npz":
        npz(path, **steps)
    elif layout == "saved":
        load_demonstrations(steps, "CartPole-v1").save(path)
    elif layout == "hdf5":
        with h5py.File(path, "w") as file:
            file.update(steps)
    elif layout == "csv":
        monkeypatch.setattr("torchgail.demos.readers.text_files._BLOCK_CELLS", 100)
        frame(steps).to_csv(path)
    elif layout == "parquet":
        frame(steps).to_parquet(path, row_group_size=20)
    else:
        monkeypatch.setitem(globals(), "EPISODES", LONG)
        monkeypatch.setitem(globals(), "STEPS", table(LONG, "step"))
        (tables_in_a_folder if layout == "folder" else minari_with_some_final_observations)(path)
    monkeypatch.setattr(limits, "MAX_BYTES", 50_000)
    assert "Set `episodes`" in refusal(path)
    for count in (1, 7):
        demos = load_demonstrations(path, "CartPole-v1", episodes=count)
        assert_same_steps(demos, LONG[:count], atol=1e-7)
        assert outline(demos) == true_outline(LONG[:count])
