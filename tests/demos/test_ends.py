"""How episodes are found, how they are judged to have ended, and what they returned."""

import gymnasium as gym
import numpy as np
import pytest

from tests.demos.unchecked import load_unchecked
from torchgail.demos.loading import load_demonstrations
from torchgail.demos.recording import record_demonstrations


def load(count, env="CartPole-v1", ends="auto", **columns):
    shape = gym.make(env).observation_space.shape
    arrays = {"obs": np.zeros((count, *shape)), "actions": np.zeros((count, 1)), **columns}
    return load_unchecked(arrays, env, ends=ends)


def from_starts(lengths, env="CartPole-v1", **more):
    starts = np.concatenate([np.arange(length) == 0 for length in lengths])
    return load(len(starts), env, episode_starts=starts, **more)


def flags(count, *rows):
    return np.isin(np.arange(count), rows)


def kinds(demos):
    """Spell the ends, with X for a termination and - for a time-out."""
    assert (demos.terminations ^ demos.truncations)[demos.last_rows].all()
    return "".join("X" if flag else "-" for flag in demos.terminations[demos.last_rows])


@pytest.mark.parametrize(
    ("env", "lengths", "expected", "horizon"),
    [
        pytest.param("CartPole-v1", [500, 27, 500], "-X-", 500, id="the limit"),
        pytest.param("CartPole-v1", [499, 27], "-X", 499, id="a dropped last step"),
        pytest.param("CartPole-v1", [200, 195, 190], "-XX", 200, id="an older version's limit"),
        pytest.param("CartPole-v1", [128, 40, 128], "-X-", 128, id="the recorder's own limit"),
        pytest.param("CartPole-v1", [300, 300, 290, 280, 295], "--XXX", 300, id="a round limit"),
        pytest.param("CartPole-v1", [32, 32, 32], "---", 32, id="fragments"),
        pytest.param("CartPole-v1", [137], "-", 137, id="a lone episode"),
        pytest.param("Acrobot-v1", [70, 100, 75], "XXX", None, id="natural lengths"),
        pytest.param("MountainCar-v0", [107, 104, 107, 99], "XXXX", None, id="a chance tie"),
    ],
)
def test_ends_are_inferred_from_lengths(env, lengths, expected, horizon, capsys):
    demos = from_starts(lengths, env, episode_returns=np.zeros(len(lengths)))
    assert (kinds(demos), demos.horizon) == (expected, horizon)
    assert f"Inferred {expected.count('X')} termination" in capsys.readouterr().out


def test_an_unfinished_last_episode_is_cut_and_has_no_return():
    demos = load(250, "Acrobot-v1", dones=flags(250, 69, 149), rewards=np.full(250, -1))
    assert (kinds(demos), demos.horizon, demos.mean_return) == ("XX-", None, -75)
    demos = from_starts([500, 500, 137], rewards=np.ones(1137))
    assert (kinds(demos), demos.mean_return) == ("---", 500)


@pytest.mark.parametrize("env_id", ["FrozenLake-v1", "CliffWalking-v1"])
def test_a_transition_table_settles_equally_long_episodes(env_id):
    route = {"FrozenLake-v1": [1, 1, 2, 1, 2, 2], "CliffWalking-v1": [0, *[1] * 11, 2]}[env_id]
    env, actions = gym.make(env_id, is_slippery=False), iter(route)
    walk = record_demonstrations(lambda _: next(actions), env, episodes=1)
    whole, fragment = ((walk.observations[:stop], walk.actions[:stop]) for stop in (None, 3))
    assert kinds(load_demonstrations([whole, fragment, whole], env)) == "X-X"


@pytest.mark.parametrize(("ends", "expected"), [("terminated", "X-X"), ("truncated", "---")])
def test_ends_can_be_overridden(ends, expected):
    assert kinds(from_starts([30, 500, 200], ends=ends)) == expected


def test_stated_ends_are_believed_unless_overridden(steps):
    stated = load_unchecked(steps, "CartPole-v1")
    assert kinds(load_unchecked(stated, "CartPole-v1", ends="truncated")) == "--"
    assert kinds(stated) == "X-"


def test_a_done_flag_beside_time_outs_says_which_end_it_is():
    assert kinds(load(9, terminals=flags(9, 2, 8), timeouts=flags(9, 5, 8))) == "X--"


@pytest.mark.parametrize("name", ["terminals", "terminations"])
def test_unmarked_time_outs_are_found_at_the_limit(name):
    demos = load(1530, **{name: flags(1530, 1029, 1529)})
    assert (demos.episode_lengths.tolist(), kinds(demos)) == ([500, 500, 30, 500], "--X-")


def test_step_numbers_with_gaps_give_times_and_no_terminations():
    demos = load(7, step=[0, 20, 40, 0, 20, 0, 20])
    assert (demos.times.tolist(), kinds(demos)) == ([0, 20, 40, 0, 20, 0, 20], "---")


def test_steps_without_boundaries_weigh_the_same(refusal):
    demos = load(1000, rewards=np.ones(1000)).subsample(10)
    weights, absorbed = demos.occupancy(0.9)
    assert (weights.tolist(), absorbed) == ([0.01] * 100, 0)
    assert (demos.horizon, demos.mean_return) == (None, None)
    assert "no episode boundaries" in refusal(demos, episodes=1)
    assert "no episode boundaries" in refusal(demos, ends="terminated")


@pytest.mark.parametrize(
    ("columns", "place"),
    [
        ({"episode": [0, 1, 0, 1, 0, 1]}, "row 2"),
        ({"episode": [0] * 6, "step": [0, 1, 3, 2, 4, 5]}, "row 3"),
    ],
)
def test_rows_out_of_order_are_refused(steps, refusal, columns, place):
    message = refusal({"obs": steps["observations"], "actions": steps["actions"], **columns})
    assert place in message
    assert "Sort the rows" in message


@pytest.mark.parametrize(
    ("env", "reward", "returns", "mean_return", "keeps_rewards"),
    [
        ("Acrobot-v1", 1, [-69, -79], -74, False),
        ("Acrobot-v1", 1, None, None, False),
        ("Acrobot-v1", 0, None, None, False),
        ("Acrobot-v1", np.nan, None, None, False),
        ("Acrobot-v1", -1, None, -75, True),
        ("Acrobot-v1", -1, [-70, -80, -90], -75, True),
        ("CartPole-v1", 1, None, 75, True),
    ],
)
def test_placeholder_rewards_are_not_reported(env, reward, returns, mean_return, keeps_rewards):
    demos = from_starts([70, 80], env, rewards=np.full((150, 1), reward), episode_returns=returns)
    assert (demos.mean_return, demos.rewards is not None) == (mean_return, keeps_rewards)
