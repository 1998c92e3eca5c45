"""True returns, exact and simulated."""

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from tests.parts import policy_of
from tests.truth import random_env, random_probs
from torchgail import InputError, Returns, builtin_expert, evaluate
from torchgail.stepping import EPISODE_CAP


def short_env():
    return random_env(0, max_steps=5)


POLICY = policy_of(short_env(), random_probs(0))


@pytest.mark.parametrize("deterministic", [False, True])
def test_the_exact_return_agrees_with_played_episodes(deterministic):
    exact = evaluate(POLICY, short_env, deterministic=deterministic)
    played = evaluate(POLICY, short_env, deterministic=deterministic, episodes=1010)
    assert (exact.episodes, played.episodes) == (0, 1010)
    assert played.mean == pytest.approx(exact.mean, abs=5 * exact.std / np.sqrt(1010))


def test_the_seed_alone_decides_the_episodes():
    returns = [evaluate(POLICY, short_env, exact=False, episodes=5, seed=s) for s in (1, 1, 2)]
    assert returns[0] == returns[1] != returns[2]


@pytest.mark.parametrize("exact", [True, False])
def test_an_endless_episode_is_cut_where_there_is_no_time_limit(exact):
    always_up = policy_of(gym.make("CliffWalking-v1"), np.eye(4)[[0] * 48])
    returns = evaluate(always_up, "CliffWalking-v1", episodes=None if exact else 1)
    assert returns.mean == pytest.approx(-EPISODE_CAP)


def test_an_instance_is_scored_through_its_wrappers():
    env = gym.make("CliffWalking-v1")
    doubled = gym.wrappers.TransformReward(env, lambda reward: 2 * reward)
    assert evaluate(builtin_expert(env), doubled, episodes=3) == (-26, 0, 3)


def test_a_factory_that_returns_one_instance_is_scored_as_that_instance():
    env = short_env()
    assert evaluate(POLICY, lambda: env, exact=False) == evaluate(POLICY, env, exact=False)


def test_the_interval_is_students():
    sample = np.array([1.0, 4, 2, 8])
    interval = Returns(sample.mean(), sample.std(), 4).interval
    assert interval == pytest.approx(tuple(stats.ttest_1samp(sample, 0).confidence_interval()))
    assert Returns(3, 1, 0).interval == (3, 3)
    assert Returns(3, 0, 1).interval == (-np.inf, np.inf)


@pytest.mark.parametrize(
    ("env", "options", "message"),
    [("Taxi-v4", {}, "The policy is for"), (short_env, {"episodes": 0}, "episodes is 0")],
)
def test_another_environment_or_no_episodes_is_refused(env, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(POLICY, env, **options)
