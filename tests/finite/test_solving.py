"""Exact values and occupancies, by each of the three solvers."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.truth import SEEDS, random_env, random_probs, random_rewards, true_occupancy, true_q
from torchgail.finite import solving
from torchgail.finite.planning import plan
from torchgail.finite.reading import read_model

LIMITS = {"dense": (10_000, 10_000), "direct": (0, 10_000), "iterative": (0, 0)}


def solved_by(solver, function, *args):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(solving, "MAX_DENSE_STATES", LIMITS[solver][0])
        patch.setattr(solving, "MAX_DIRECT_STATES", LIMITS[solver][1])
        return function(*args)


@pytest.mark.parametrize("solver", LIMITS)
@given(seed=SEEDS, states=st.integers(1, 12), actions=st.integers(1, 4), gamma=st.floats(0.1, 0.99))
def test_q_and_occupancy_match_a_dense_solve_over_pairs(solver, seed, states, actions, gamma):
    env, probs = random_env(seed, states, actions), random_probs(seed, states, actions)
    model, rewards = read_model(env), random_rewards(seed, states, actions)
    q_values = solved_by(solver, solving.action_values, model, probs, rewards, gamma)
    occupancy = solved_by(solver, solving.occupancy, model, probs, gamma)
    np.testing.assert_allclose(q_values, true_q(env, probs, rewards, gamma), atol=1e-6)
    np.testing.assert_allclose(occupancy, true_occupancy(env, probs, gamma), atol=1e-8)


def test_the_iterative_solver_recovers_from_a_bad_guess():
    env, probs, rewards = random_env(0), random_probs(0), random_rewards(0)
    arguments = read_model(env), probs, rewards, 0.9, np.full((4, 2), 1e3)
    q_values = solved_by("iterative", solving.action_values, *arguments)
    np.testing.assert_allclose(q_values, true_q(env, probs, rewards, 0.9), atol=1e-7)


def test_the_iterative_solver_copes_with_a_deterministic_chain():
    model = read_model(gym.make("CliffWalking-v1"))
    arguments = solving.occupancy, model, plan(model), 0.999
    np.testing.assert_allclose(
        solved_by("iterative", *arguments), solved_by("dense", *arguments), atol=1e-8
    )
