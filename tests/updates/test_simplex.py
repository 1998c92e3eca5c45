"""The policy steps that apply a simplex rule to a table or fit a network to it."""

import numpy as np
import pytest
import torch
from scipy import optimize

from tests.parts import action_values, policy_of, problem_of
from tests.truth import random_env, random_probs, random_rewards, true_occupancy, true_q
from torchgail import FWPG, PPG, TRPO, DirectPolicy, NetworkPolicy, SoftmaxPolicy
from torchgail.models.networks import seeded_torch

ENV, PROBS, REWARDS = random_env(0), random_probs(0), random_rewards(0)
STATES = torch.arange(4)


def test_a_small_projected_step_follows_the_finite_difference_gradient_of_the_value():
    def value(shift):
        probs = PROBS + shift[:, None] * [1, -1]
        return true_occupancy(ENV, probs, 0.8) @ REWARDS / (1 - 0.8)

    policy = policy_of(ENV, PROBS)
    values = action_values(policy, STATES)._replace(
        q_values=torch.from_numpy(true_q(ENV, PROBS, REWARDS, 0.8)),
        weights=torch.from_numpy(true_occupancy(ENV, PROBS, 0.8)[:-1].reshape(4, 2).sum(1)),
    )
    PPG(step_size=1.0, averaging=0.0).started(problem_of(ENV, 0.8), policy).update(
        policy, values, 1e-3
    )
    movement = (policy.table() - PROBS) @ [1, -1] / 1e-3
    np.testing.assert_allclose(movement, optimize.approx_fprime(np.zeros(4), value), atol=1e-5)


def test_averaging_keeps_frank_wolfe_from_following_one_noisy_estimate():
    policy = policy_of(ENV, PROBS)
    step = FWPG(step_size=0.5, averaging=0.9).started(problem_of(ENV), policy)
    for q_values in [1.0, 0], [1.0, 0], [0, 1.0]:
        values = action_values(policy, STATES)._replace(q_values=torch.tensor([q_values] * 4))
        step.update(policy, values, 0.5)
    np.testing.assert_allclose(policy.table()[:, 1], PROBS[:, 1] / 8)


@pytest.mark.parametrize("kind", [DirectPolicy, SoftmaxPolicy])
def test_either_table_takes_the_mirror_step_exactly(kind):
    policy = policy_of(ENV, PROBS, kind)
    values = action_values(policy, STATES)
    TRPO(step_size=1.0, entropy=0.5).started(problem_of(ENV), policy).update(policy, values, 1.0)
    odds = PROBS**0.5 * np.exp(values.q_values.numpy())
    np.testing.assert_allclose(policy.table(), odds / odds.sum(1, keepdims=True))


@pytest.mark.parametrize("rule", [PPG, FWPG, TRPO])
def test_a_network_is_fitted_to_the_rule(rule):
    problem = problem_of(ENV)
    with seeded_torch(0):
        policy = NetworkPolicy(problem.spaces, hidden=[16])
    options = {"entropy": 0.0} if rule is TRPO else {}
    step = rule(step_size=0.2, fit_steps=150, fit_rate=3e-3, batch=64, **options)
    step = step.started(problem, policy)
    values = action_values(policy, STATES)
    target = step.target(values, 0.2).numpy()
    step.update(policy, values, 0.2)
    assert np.abs(policy.table() - target).max() < 0.2 * np.abs(0.5 - target).max()


def test_the_step_size_halves_after_a_half_life():
    step = TRPO(step_size=0.6, half_life=10)
    assert [step.step_size_at(t) for t in (0, 10, 20)] == pytest.approx([0.6, 0.3, 0.2])


def fitted_bias(step, q_values, step_size):
    """Fit a policy that can learn only one pair of logits for all states."""
    network = torch.nn.Sequential(torch.nn.Embedding(4, 1), torch.nn.Linear(1, 2))
    for weight in network.parameters():
        weight.data.zero_()
    policy = NetworkPolicy(problem_of(ENV).spaces, network=network)
    values = action_values(policy, STATES)._replace(q_values=q_values, weights=torch.ones(4) / 4)
    step.started(problem_of(ENV), policy).update(policy, values, step_size)
    return network[1].bias.tolist()


@pytest.mark.parametrize("step_size", [0.8, 0.2])
def test_a_frank_wolfe_fit_follows_one_clear_lead_over_narrow_ones_at_a_shrinking_rate(step_size):
    q_values = torch.tensor([[1.0, 0], [0, 0.01], [0, 0.01], [0, 0.01]])
    step, rate = FWPG(step_size=0.8, fit_steps=1, fit_rate=0.1, batch=256), 0.1 * step_size / 0.8
    assert fitted_bias(step, q_values, step_size) == pytest.approx([rate, -rate], rel=1e-4)
