import pytest

from tests.demos.played import assert_same_steps, expert_episodes, outline, random_episodes, table
from torchgail import InputError, load_demonstrations

EPISODES = random_episodes("CartPole-v1", 20) + expert_episodes("CartPole-v1", 4)
MIXED = table(EPISODES, "reward", "terminated", "truncated")


def load(**options):
    return load_demonstrations(MIXED, "CartPole-v1", **options)


def test_indexing_and_iteration_give_episodes():
    demos = load()
    for chosen, truth in [(3, [3]), (-1, [23]), (slice(2, 9, 3), [2, 5, 8]), ([5, 0], [5, 0])]:
        assert_same_steps(demos[chosen], [EPISODES[i] for i in truth])
    assert [x.mean_return for x in demos] == [x["reward"].sum() for x in EPISODES]
    assert outline(demos[demos.returns > 400]) == ["500C"] * 4
    assert outline(load_demonstrations(list(demos.episodes()), "CartPole-v1")) == outline(demos)
    assert (len(demos.subsample(10)[-1]), outline(demos.subsample(10)[-1])) == (50, ["500C"])
    with pytest.raises(IndexError):
        demos[24]
    with pytest.raises(InputError, match="leaves none"):
        demos[24:]


def test_min_return_comes_before_episodes(refusal):
    assert_same_steps(load(min_return=500, episodes=2), EPISODES[20:22])
    assert "the best has 500" in refusal(MIXED, min_return=501)
    assert "show none" in refusal(table(EPISODES, "done"), min_return=1)


def test_the_seed_decides_a_random_pick():
    picks = [
        load(episodes=1, pick="random", seed=seed).observations[0, 0] for seed in [0, *range(8)]
    ]
    assert picks[0] == picks[1]
    assert len(set(picks)) > 4
    assert set(picks) <= {x["obs"][0, 0] for x in EPISODES}
    assert picks[0] in load(episodes=3, pick="random").observations[:, 0]


def test_returns_that_are_far_apart_are_pointed_out(capsys):
    load()
    assert "20 episodes average" in capsys.readouterr().out
    load(min_return=250)
    for env_id in ("FrozenLake-v1", "Taxi-v4", "MountainCar-v0", "Blackjack-v1", "Acrobot-v1"):
        load_demonstrations(table(expert_episodes(env_id, 30), "reward", "done"), env_id)
    assert "far apart" not in capsys.readouterr().out
