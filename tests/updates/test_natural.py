"""Both natural-gradient solvers against a dense Fisher solve."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from scipy import stats
from torch.nn.utils import parameters_to_vector

from tests.parts import action_values, problem_of, randomized
from tests.truth import SEEDS, assert_mean_is, random_env
from torchgail import NPG, NetworkPolicy, SoftmaxPolicy, Spaces

ENV, STATES = random_env(0, actions=3), torch.arange(4)
DAMPING = 0.1
POLICIES = {
    "table": lambda: SoftmaxPolicy(Spaces.of(ENV)),
    "network": lambda: NetworkPolicy(Spaces.of(ENV), hidden=[3]).double(),
}


def dense_direction(policy, values):
    weights = list(policy.parameters())
    rows = [torch.autograd.grad(x, weights, retain_graph=True) for x in policy(STATES).ravel()]
    scores = np.array([parameters_to_vector([g.contiguous() for g in row]).numpy() for row in rows])
    mass = (values.weights[:, None] * values.log_probs.exp()).ravel().numpy()
    fisher = scores.T * mass @ scores + DAMPING * np.eye(scores.shape[1])
    return np.linalg.solve(fisher, scores.T @ (mass * values.q_values.ravel().numpy()))


def movement(policy, values, seed=0, max_kl=np.inf, step_size=1.0, **options):
    step = NPG(
        step_size=step_size, damping=DAMPING, max_kl=max_kl, **{"solver_steps": 10} | options
    )
    before = parameters_to_vector(policy.parameters())
    step.started(problem_of(ENV, seed=seed), policy).update(policy, values, step_size)
    return (parameters_to_vector(policy.parameters()) - before).detach().numpy()


@pytest.mark.parametrize("kind", POLICIES)
@pytest.mark.parametrize(("solver", "steps"), [("cg", 30), ("sa", 150)])
@settings(max_examples=4)
@given(seed=SEEDS)
def test_the_step_adds_the_natural_gradient(kind, solver, steps, seed):
    policy = randomized(POLICIES[kind](), seed)
    values = action_values(policy, STATES, seed)
    expected = dense_direction(policy, values)
    moved = movement(policy, values, solver=solver, solver_steps=steps, solver_step_size=1.0)
    np.testing.assert_allclose(moved, expected, atol=1e-5)


def test_stochastic_approximation_on_a_trajectory_averages_to_the_natural_gradient():
    policy, moves = randomized(POLICIES["table"]()), []
    values = action_values(policy, STATES)
    values = values._replace(weights=0.5 * values.weights)  # The rest is absorbed.
    for seed in range(20):
        states = np.random.default_rng([seed, 1]).choice(4, 4000, p=2 * values.weights.numpy())
        options = {"solver": "sa", "solver_steps": 30, "solver_step_size": 3.0}
        moves.append(
            movement(randomized(policy), values._replace(trajectory=states), seed, **options)
        )
    assert_mean_is(moves, dense_direction(randomized(policy), values))


@pytest.mark.parametrize("kind", POLICIES)
def test_a_long_step_is_cut_back_to_the_kl_bound_and_still_improves(kind):
    policy = randomized(POLICIES[kind]())
    values, before = action_values(policy, STATES), policy.table()
    movement(policy, values, max_kl=0.01, step_size=30.0, solver="cg")
    weights, after = values.weights.numpy(), policy.table()
    assert 0 < weights @ stats.entropy(before, after, axis=1) <= 0.01
    assert weights @ ((after - before) * values.q_values.numpy()).sum(1) > 0


def test_the_kl_bound_shrinks_with_the_square_of_the_step_size():
    policy = randomized(POLICIES["table"]())
    values, before = action_values(policy, STATES), policy.table()
    step = NPG(step_size=300.0, damping=DAMPING, max_kl=1.0, solver="cg", solver_steps=10)
    step.started(problem_of(ENV), policy).update(policy, values, 30.0)
    assert 0 < values.weights.numpy() @ stats.entropy(before, policy.table(), axis=1) <= 0.01


def test_a_zero_gradient_leaves_the_policy_alone():
    policy = POLICIES["table"]()
    values = action_values(policy, STATES)
    assert not movement(policy, values._replace(q_values=0 * values.q_values), solver="cg").any()
