"""The planned expert and the exact return."""

import itertools

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given

from tests.truth import SEEDS, assert_mean_is, random_env, random_probs, true_q
from torchgail.finite.planning import exact_return, plan
from torchgail.finite.reading import read_model


@given(SEEDS)
def test_no_deterministic_policy_beats_the_planned_one(seed):
    env = random_env(seed, states=3)
    rewards = np.append((env.outcomes.probs * env.outcomes.rewards).sum(-1), 0)
    planned = true_q(env, plan(read_model(env)), rewards, 0.99)
    for actions in itertools.product(range(2), repeat=3):
        assert (true_q(env, np.eye(2)[list(actions)], rewards, 0.99) <= planned + 1e-6).all()


@pytest.mark.parametrize(
    ("env_id", "steps", "known"),
    [
        ("FrozenLake-v1", 100, 0.74),
        ("FrozenLake8x8-v1", 200, 0.86),
        ("CliffWalking-v1", 200, -13),
        ("Taxi-v4", 200, 7.93),
    ],
)
def test_planned_experts_earn_the_known_returns(env_id, steps, known):
    model = read_model(gym.make(env_id))
    assert exact_return(model, plan(model), steps)[0] == pytest.approx(known, abs=0.005)


def test_the_exact_return_and_its_spread_match_simulation():
    env, probs, rng = random_env(0, max_steps=5), random_probs(0), np.random.default_rng(0)
    returns = np.zeros(2000)
    env.reset(seed=0)
    for episode in range(len(returns)):
        state, ends = env.reset()[0], [False]
        while not any(ends):
            state, reward, *ends, _ = env.step(int(rng.random() < probs[state, 1]))
            returns[episode] += reward
    mean, std, _ = exact_return(read_model(env), probs, 5)
    assert_mean_is(returns, mean)
    assert_mean_is((returns - mean) ** 2, std**2)
