"""The measured assumptions against dense Jacobians and Hessians."""

import json
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from torch.autograd.functional import hessian, jacobian

import torchgail
from tests.analysis.small_problems import (
    ACTIONS,
    GAMMA,
    PAIRS,
    STATES,
    SmallMDP,
    rewards_of_weights,
)
from torchgail.analysis.constants import measure_assumptions
from torchgail.analysis.gap import optimality_gap
from torchgail.theory.curvature import hessian_range

SMOOTH = partial(torchgail.SmoothReward, width=3)


def test_lanczos_finds_the_extreme_eigenvalues():
    matrix = torch.from_numpy(np.random.default_rng(0).standard_normal((60, 60)))
    x = torch.ones(60, dtype=torch.float64, requires_grad=True)
    expected = np.linalg.eigvalsh(matrix + matrix.T)[[0, -1]]
    assert hessian_range(x @ matrix @ x, [x]) == pytest.approx(expected, rel=1e-3)
    assert hessian_range(x[:5].square().sum(), [x]) == pytest.approx((0, 2), abs=1e-3)
    assert hessian_range(x.sum(), [x]) == (0, 0)


def test_a_table_has_the_constants_worked_out_by_hand():
    found = measure_assumptions(SmallMDP(0).trainer(regularizer=torchgail.L2(mu=2.0))).to_dict()
    # |A| = 3, q = 19, 1/(1 − γ) = 5, and Λ is the unit ball.
    l11, l12, l21 = 1800 * 38**0.5, 25 * 57**0.5, 30 * 57**0.5
    expected = {"mu": 2, "C_r": 19**0.5, "L_r": 0, "L_psi": 2, "C_alpha": 2, "L22": 2}
    expected |= {"L11": l11, "L12": l12, "L21": l21, "reward_step_size": 1 / 8, "inner_steps": 8}
    expected["ppg_step_size"] = 1 / (l11 + l12 * l21 / 2)
    assert found["assumption_2"] == "proved"
    for name, value in expected.items():
        assert found[name] == {"value": pytest.approx(value), "kind": "bound"}


def test_a_linear_reward_has_the_spectrum_of_its_dense_hessian():
    mdp = SmallMDP(0)
    regularizer = torchgail.Combined(mu=0.1, kappa=2.0, epsilon=0.3, weighting="expert")
    reward = partial(torchgail.LinearReward, features=2)
    trainer = mdp.trainer(reward=reward, regularizer=regularizer, region="box")
    features = jacobian(rewards_of_weights(trainer), torch.zeros(10).double()).numpy()
    weights = 2.0 * (mdp.occupancy(mdp.expert) + 0.3 / PAIRS) / (1 - GAMMA)
    spectrum = 0.1 + np.linalg.eigvalsh(features.T * weights @ features)
    found = measure_assumptions(trainer)
    assert (found.mu.value, found.l_psi.value) == pytest.approx(spectrum[[0, -1]])
    assert found.c_r.value == pytest.approx(np.linalg.norm(np.abs(features).max(0)))
    assert found.c_alpha == pytest.approx(2 * 10**0.5)


def test_the_smooth_rewards_bounds_hold_and_are_nearly_attained():
    trainer = SmallMDP(0).trainer(reward=SMOOTH, regularizer="concave")
    rewards, found = rewards_of_weights(trainer), measure_assumptions(trainer)
    points = torch.from_numpy(np.random.default_rng(0).standard_normal((40, 3 * STATES + 1)))
    slopes = torch.cat([jacobian(rewards, x) for x in points]).abs().amax(0).norm()
    bend = max(torch.linalg.norm(hessian(lambda y: rewards(y)[4], x), 2) for x in points)
    assert 0.95 * found.c_r.value < slopes <= found.c_r.value
    assert 0.95 * found.l_r.value < bend <= found.l_r.value
    assert found.assumption_2 == "proved"
    assert found.lipschitz["L22"].value == pytest.approx(
        2 * 19**0.5 * found.l_r.value * 5 + trainer.regularizer.strength
    )


def test_the_concave_regulariser_is_just_enough_for_the_worst_case():
    trainer = SmallMDP(0).trainer(reward=SMOOTH, regularizer=torchgail.Concave(mu=0.5))
    network = trainer.reward.network
    # Put all of each occupancy on one of two opposed actions, where tanh bends most.
    network.signs[:, :2] = torch.tensor([1.0, -1.0])
    rewards = rewards_of_weights(trainer)
    worst = torch.cat([torch.zeros(1), -np.arctanh(3**-0.5) - network.initial.ravel()]).double()
    bend = hessian(lambda x: (rewards(x)[0] - rewards(x)[1]) / (1 - GAMMA), worst)
    assert torch.linalg.eigvalsh(bend)[-1] - trainer.regularizer.strength == pytest.approx(-0.5)
    assert measure_assumptions(trainer).mu == (pytest.approx(0.5), True)


def test_estimates_of_an_unbounded_network_are_labelled_and_close():
    trainer = SmallMDP(0).trainer(reward=SMOOTH, regularizer=torchgail.L2(mu=20.0))
    bounds = measure_assumptions(trainer)
    trainer.reward.curvature_bound = trainer.reward.gradient_bound = None
    found = measure_assumptions(trainer)
    assert 0.9 * bounds.l_r.value < found.l_r.value < 1.001 * bounds.l_r.value
    assert 0.5 * bounds.c_r.value < found.c_r.value <= bounds.c_r.value
    assert found.assumption_2 == "estimated"
    assert found.to_dict()["reward_step_size"]["kind"] == "estimate"


def test_a_weak_regulariser_is_refuted():
    mdp = SmallMDP(0)
    trainer = mdp.trainer(reward=SMOOTH, regularizer=torchgail.L2(mu=1e-3), radius=1e-4)
    difference = mdp.occupancy(mdp.expert) - mdp.occupancy(trainer.policy.table())
    rewards, slope = rewards_of_weights(trainer), torch.from_numpy(difference / (1 - GAMMA))
    dense = hessian(lambda x: rewards(x) @ slope, torch.zeros(3 * STATES + 1).double())
    found = measure_assumptions(trainer)
    assert found.top_eigenvalue == pytest.approx(np.linalg.eigvalsh(dense)[-1] - 1e-3, rel=1e-3)
    assert found.assumption_2 == "fails"
    assert "reward_step_size" not in found.to_dict()


@pytest.mark.parametrize("reward", ["linear", "smooth", "mlp"])
def test_measuring_without_a_model_leaves_the_random_stream_alone(reward):
    expert = torchgail.builtin_expert(gym.make("CartPole-v1"))
    demos = torchgail.record_demonstrations(expert, "CartPole-v1", episodes=1)
    regularizer = torchgail.L2(mu=1e5)
    trainer = torchgail.TRPOTrainer(
        gym.make("CartPole-v1"), demos, reward=reward, regularizer=regularizer
    )
    state, found = trainer.rng.bit_generator.state, measure_assumptions(trainer).to_dict()
    assert trainer.rng.bit_generator.state == state
    assert json.loads(json.dumps(found, allow_nan=False)) == found
    assert found["assumption_2"] == ("estimated" if reward == "mlp" else "proved")


def test_cloning_has_no_assumptions():
    mdp = SmallMDP(0)
    with pytest.raises(torchgail.InputError, match="no reward"):
        measure_assumptions(torchgail.BCTrainer(mdp.env(), mdp.demos()))


def test_the_smooth_reward_starts_at_zero_and_can_be_saved(tmp_path):
    trainer = SmallMDP(0).trainer(reward=SMOOTH)
    assert not trainer.reward.table().any()
    trainer.train(1).reward.save(tmp_path / "reward.npz")
    table = torchgail.load_reward(tmp_path / "reward.npz").table()
    assert table.shape == (STATES * ACTIONS + 1,)
    assert table.any()
    assert np.array_equal(table, trainer.reward.table())


def test_the_provably_concave_configuration_learns():
    env = gym.make("FrozenLake8x8-v1")
    trainer = torchgail.TRPOTrainer(
        env,
        torchgail.builtin_expert(env),
        reward="smooth",
        regularizer=torchgail.Concave(mu=1.0),
        ascent=torchgail.RewardAscent(steps=2, step_size=0.05, optimizer="plain", radius=10.0),
        sampling=torchgail.Sampling(gradients="exact"),
        step_size=0.5,
        half_life=np.inf,
    )
    before = optimality_gap(trainer)
    after = optimality_gap(trainer.train(400))
    assert measure_assumptions(trainer).assumption_2 == "proved"
    assert not after.is_lower_bound
    assert after.value < before.value / 100
    assert torchgail.evaluate(trainer.policy, env).mean > 0.75  # The expert has 0.86.
