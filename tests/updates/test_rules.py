"""Each simplex rule against a general solver on the problem that defines it."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

from tests.truth import SEEDS, random_probs
from torchgail.updates.rules import frank_wolfe_step, mirror_step, project_simplex, projected_step

ACTIONS = st.integers(2, 5)


def random_state(seed, actions):
    return random_probs(seed, 1, actions)[0], np.random.default_rng(seed).normal(size=actions)


def apply(rule, row, slope, *settings):
    return rule(torch.from_numpy(row)[None], torch.from_numpy(slope)[None], *settings)[0].numpy()


def minimize_on_simplex(cost, start):
    total = {"type": "eq", "fun": lambda x: x.sum() - 1}
    bounds = [(1e-12, 1)] * len(start)
    return optimize.minimize(cost, start, bounds=bounds, constraints=total, tol=1e-14).x


@given(SEEDS, ACTIONS, st.floats(0.01, 3))
def test_the_projected_step_is_the_nearest_point_of_the_simplex(seed, actions, step_size):
    probs, slope = random_state(seed, actions)
    nearest = minimize_on_simplex(lambda x: ((x - probs - step_size * slope) ** 2).sum(), probs)
    np.testing.assert_allclose(apply(projected_step, probs, slope, step_size), nearest, atol=1e-5)


@given(SEEDS, ACTIONS, st.floats(0.01, 1))
def test_the_frank_wolfe_step_moves_towards_the_linear_programs_vertex(seed, actions, step_size):
    probs, slope = random_state(seed, actions)
    vertex = optimize.linprog(-slope, A_eq=np.ones((1, actions)), b_eq=[1]).x
    expected = probs + step_size * (vertex - probs)
    np.testing.assert_allclose(
        apply(frank_wolfe_step, probs, slope, step_size), expected, atol=1e-9
    )


@given(SEEDS, ACTIONS, st.floats(0.05, 1), st.sampled_from([0.0, 0.3, 1.0]))
def test_the_mirror_step_solves_its_proximal_problem(seed, actions, step_size, entropy):
    probs, q_values = random_state(seed, actions)
    slope = entropy * (np.log(probs) + 1) - q_values  # Of λω(π) − ⟨Q, π⟩.
    best = minimize_on_simplex(lambda x: step_size * slope @ x + x @ np.log(x / probs), probs)
    stepped = apply(mirror_step, np.log(probs), q_values, step_size, entropy)
    np.testing.assert_allclose(stepped, best, atol=1e-5)


@pytest.mark.parametrize(
    ("slope", "expected"), [([0.0, 0, 0], [0.2, 0.2, 0.6]), ([1.0, 1, 0], [0.35, 0.35, 0.3])]
)
def test_frank_wolfe_shares_ties_and_leaves_an_unvisited_state_alone(slope, expected):
    stepped = apply(frank_wolfe_step, np.array([0.2, 0.2, 0.6]), np.array(slope), 0.5)
    np.testing.assert_allclose(stepped, expected)


def test_projection_survives_huge_entries():
    points = torch.tensor([[1e30, 1e30, -1e30], [1e30, 0, 0]])
    assert project_simplex(points).tolist() == [[0.5, 0.5, 0], [1, 0, 0]]
