from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy import ndimage

from torchgail.envs import Garnet, GridWorld, Outcomes, TableEnv

LEFT, DOWN, RIGHT, UP = range(4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("env_id", ["torchgail/GridWorld-v0", "torchgail/Garnet-v0"])
def test_registered_envs_pass_gymnasiums_checks(env_id):
    env = gym.make(env_id).unwrapped
    check_env(env)
    assert isinstance(env, TableEnv)


def test_steps_and_resets_follow_the_tables():
    garnet = Garnet(states=4, actions=2, branching=2)
    env = TableEnv(garnet.outcomes, np.array([0.0, 0.25, 0.75, 0.0]))
    env.reset(seed=0)
    counts = np.zeros((4, 4))
    for _ in range(4000):
        counts[env.reset()[0], env.step(1)[0]] += 1
    expected = np.zeros((4, 4))
    np.put_along_axis(expected, env.outcomes.next_states[:, 1], env.outcomes.probs[:, 1], axis=1)
    expected *= env.initial_state_distrib[:, None]
    np.testing.assert_allclose(counts / 4000, expected, atol=0.025)
    assert not counts[expected == 0].any()


def test_table_env_refuses_misuse():
    env = Garnet(states=3)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)
    env.reset()
    with pytest.raises(ValueError, match="Action -1"):
        env.step(-1)
    probs, next_states, *rest = env.outcomes
    with pytest.raises(ValueError, match="shapes"):
        TableEnv(env.outcomes, np.ones(1))
    with pytest.raises(ValueError, match="probabilities"):
        TableEnv(Outcomes(2 * probs, next_states, *rest), env.initial_state_distrib)
    with pytest.raises(ValueError, match="missing state"):
        TableEnv(Outcomes(probs, next_states + 1, *rest), env.initial_state_distrib)


def test_grid_moves_like_frozen_lake():
    layout = ["SFFHF", "FHFFF", "FFFHG"]
    lake = gym.make("FrozenLake-v1", desc=layout, success_rate=0.7).unwrapped
    grid = GridWorld(layout=layout, slip=0.3)
    np.testing.assert_array_equal(grid.desc, lake.desc)
    np.testing.assert_array_equal(grid.initial_state_distrib, lake.initial_state_distrib)
    for state, action in np.ndindex(15, 4):
        ours = zip(*(table[state, action] for table in grid.outcomes), strict=True)
        difference = Counter()
        for sign, branches in (1, ours), (-1, lake.P[state][action]):
            for prob, next_state, _, terminated in branches:
                difference[next_state, terminated] += sign * prob
        assert max(map(abs, difference.values())) < 1e-12


def test_walls_block_and_every_step_costs_one():
    env = GridWorld(layout=["S#G", "FFF"], slip=0, render_mode="ansi")
    env.reset()
    steps = [env.step(action)[:3] for action in (RIGHT, DOWN, RIGHT, RIGHT, UP)]
    assert steps == [(0, -1, False), (3, -1, False), (4, -1, False), (5, -1, False), (2, -1, True)]
    assert env.render() == "S#@\nFFF\n"


def test_a_hole_is_worse_than_running_out_of_time():
    env = GridWorld(layout=["HSG"], slip=0)
    env.reset()
    rewards, _, truncated = zip(*(env.step(UP)[1:4] for _ in range(env.max_steps)), strict=True)
    assert truncated == (False,) * (env.max_steps - 1) + (True,)
    env.reset()
    _, penalty, *ends, _ = env.step(LEFT)
    assert penalty < sum(rewards)
    assert ends == [True, False]


def test_the_time_limit_grows_with_the_way_to_the_goal():
    assert GridWorld(size=90).max_steps == 10 * GridWorld(size=9).max_steps
    bends = ["#" * 29 + "F", "F" * 30, "F" + "#" * 29, "F" * 30] * 7
    maze = GridWorld(layout=["S" + "F" * 29, *bends, "#" * 29 + "G"])
    assert maze.max_steps > 2 * (maze.desc == b"F").sum()


@pytest.mark.parametrize("map_seed", range(10))
def test_random_walls_leave_the_goal_reachable(map_seed):
    env = GridWorld(size=10, walls=0.45, map_seed=map_seed, random_start=True)
    assert (env.desc == b"#").sum() == 45
    regions, _ = ndimage.label(env.desc != b"#")
    starts = (regions == regions[-1, -1]) & (env.desc != b"G")
    assert starts[0, 0]
    np.testing.assert_allclose(env.initial_state_distrib, starts.ravel() / starts.sum())


def test_random_starts_leave_out_cells_behind_a_hole():
    env = GridWorld(layout=["FHFGF"], random_start=True)
    assert env.initial_state_distrib.tolist() == [0, 0, 0.5, 0, 0.5]


@pytest.mark.parametrize(
    "build", [lambda seed: GridWorld(walls=0.3, map_seed=seed), lambda seed: Garnet(mdp_seed=seed)]
)
def test_the_seed_decides_the_mdp(build):
    np.testing.assert_equal(build(1).outcomes, build(1).outcomes)
    assert not np.array_equal(build(1).outcomes.next_states, build(2).outcomes.next_states)


@pytest.mark.parametrize(("states", "branching"), [(1, 1), (5, 3), (5, 5), (80, 70)])
def test_garnet_successors_are_distinct_and_uniform(states, branching):
    outcomes = Garnet(states, actions=4000 // states, branching=branching).outcomes
    assert (np.diff(np.sort(outcomes.next_states)) > 0).all()
    frequencies = np.bincount(outcomes.next_states.ravel()) / 4000
    np.testing.assert_allclose(frequencies, np.full(states, branching / states), atol=0.03)
    assert not np.ptp(outcomes.rewards, axis=2).any()
    levels = np.linspace(0, 1, 5)
    np.testing.assert_allclose(np.quantile(outcomes.rewards, levels), levels, atol=0.03)


def test_garnet_runs_until_its_registered_limit():
    env = gym.make("torchgail/Garnet-v0")
    env.reset(seed=0)
    assert [env.step(0)[2:4] for _ in range(100)] == [(False, False)] * 99 + [(False, True)]


@pytest.mark.parametrize(
    ("env_class", "kwargs", "message"),
    [
        (GridWorld, {"size": 1}, "size=1"),
        (GridWorld, {"size": 4.5}, "size=4.5"),
        (GridWorld, {"size": 10**6}, "over the limit"),
        (GridWorld, {"slip": float("nan")}, "slip=nan"),
        (GridWorld, {"walls": 0.95}, "room for 64"),
        (GridWorld, {"map_seed": -1}, "map_seed=-1"),
        (GridWorld, {"random_start": "no"}, "True or False"),
        (GridWorld, {"render_mode": "human"}, "ansi"),
        (GridWorld, {"layout": "SFG"}, "list of rows"),
        (GridWorld, {"layout": []}, "no goal"),
        (GridWorld, {"layout": ["SF", "G"]}, "equally long"),
        (GridWorld, {"layout": ["SxG"]}, "unknown letters"),
        (GridWorld, {"layout": ["FG"]}, "nowhere to start"),
        (GridWorld, {"layout": ["SHG"]}, "row 0, column 0"),
        (GridWorld, {"layout": ["SG"], "walls": 0.1}, "with #"),
        (Garnet, {"actions": 0}, "actions=0"),
        (Garnet, {"states": 2}, "Lower branching"),
        (Garnet, {"states": 10**12}, "over the limit"),
    ],
)
def test_bad_arguments_are_named(env_class, kwargs, message):
    with pytest.raises(ValueError, match=message):
        env_class(**kwargs)
