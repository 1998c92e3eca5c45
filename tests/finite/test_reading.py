"""A model is read only where it describes `step`, and then describes it."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.envs.toy_text import FrozenLakeEnv
from hypothesis import given
from scipy import stats

from tests.truth import SEEDS, dense_transitions, random_env
from torchgail.finite.reading import read_model


class WindyLake(FrozenLakeEnv):
    def step(self, action):
        return super().step(0)


def lake_with_patched_reset():
    env = FrozenLakeEnv()
    env.reset = lambda **_: (3, {})
    return env


@pytest.mark.parametrize(
    ("env_id", "kwargs"),
    [
        ("FrozenLake-v1", {}),
        ("FrozenLake-v1", {"success_rate": 1.0}),
        ("CliffWalking-v1", {}),
        ("CliffWalkingSlippery-v1", {}),
        ("Taxi-v4", {"is_rainy": True}),
    ],
)
def test_steps_of_the_environment_follow_the_model(env_id, kwargs):
    env = gym.make(env_id, **kwargs).unwrapped
    model, rng, draws = read_model(env), np.random.default_rng(0), 120
    env.reset(seed=0)
    for pair in rng.permutation(len(model.offsets) - 1)[:40]:
        steps = []
        for _ in range(draws):
            env.s, action = divmod(int(pair), model.num_actions)
            state, reward, terminated, _, _ = env.step(action)
            steps.append((model.num_states if terminated else state, reward))
        own = model.pairs == pair
        outcomes = list(zip(model.next_states[own], model.true_rewards[own], strict=True))
        assert set(steps) <= set(outcomes)
        for outcome in set(outcomes):
            chance = model.probs[own][[each == outcome for each in outcomes]].sum()
            low, high = stats.binom.interval(1 - 1e-7, draws, min(chance, 1))
            assert low <= steps.count(outcome) <= high


@given(SEEDS)
def test_repeated_outcomes_add_up_and_impossible_ones_vanish(seed):
    env = random_env(seed)
    model = read_model(env)
    assert (model.probs > 0).all()
    np.testing.assert_allclose(model.transitions.toarray(), dense_transitions(env).reshape(8, 5))
    np.testing.assert_array_equal(model.start, env.initial_state_distrib)


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.make("Blackjack-v1"),
        lambda: gym.make("CartPole-v1"),
        lambda: gym.make("Taxi-v4", fickle_passenger=True),
        lambda: wrappers.StickyAction(gym.make("FrozenLake-v1"), 0.5),
        lambda: wrappers.TransformObservation(gym.make("FrozenLake-v1"), lambda s: 15 - s, None),
        lambda: wrappers.TimeLimit(wrappers.StickyAction(FrozenLakeEnv(), 0.5), 10),
        WindyLake,
        lake_with_patched_reset,
    ],
)
def test_a_table_that_may_not_describe_the_environment_is_distrusted(make):
    assert read_model(make()) is None
