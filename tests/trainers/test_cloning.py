"""Behaviour cloning, alone and as a warm start."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import stats
from torch import nn

from tests.parts import TRAINERS, action_values, builtin_demos, policy_of, weights_of
from tests.truth import random_env, random_probs
from torchgail import (
    BCTrainer,
    Cloning,
    Demonstrations,
    RewardAscent,
    TRPOTrainer,
    builtin_expert,
    evaluate,
)
from torchgail.updates.cloning import ClonedPrior

ENDS = np.arange(5) == 4
LAKE_DEMOS = Demonstrations(
    np.array([0, 0, 0, 0, 4]), np.array([1, 1, 1, 2, 3]), ENDS & False, ENDS
)
POLE_DEMOS = builtin_demos("CartPole-v1", episodes=1)


def agreement(policy):
    return (policy.act(POLE_DEMOS.observations, deterministic=True) == POLE_DEMOS.actions).mean()


@pytest.mark.parametrize("policy", ["direct", "softmax"])
def test_a_cloned_table_holds_the_experts_frequencies_and_is_uniform_elsewhere(policy):
    trainer = BCTrainer("FrozenLake-v1", LAKE_DEMOS, policy=policy).train()
    expected = [[0, 0.75, 0.25, 0], [0, 0, 0, 1], [0.25] * 4]
    np.testing.assert_allclose(trainer.policy.probs([0, 4, 9]), expected, atol=1e-9)


def test_a_cloned_network_takes_the_experts_actions_without_stepping_the_environment():
    trainer = BCTrainer("CartPole-v1", POLE_DEMOS, iterations=10)
    trainer.env.step = None
    first, last = trainer.step(), trainer.train().step()
    assert first.objective < last.objective < 0
    assert last.env_steps == 0
    assert agreement(trainer.policy) > 0.95


def test_rate_batch_and_epochs_decide_the_steps():
    rows = []
    network = nn.Linear(4, 2, bias=False)
    trainer = BCTrainer(
        "CartPole-v1", POLE_DEMOS, policy=network, cloning=Cloning(rate=1e-4, batch=50, epochs=4)
    )
    network.register_forward_pre_hook(
        lambda module, x: rows.extend(x[0].tolist() * module.training)
    )
    before = weights_of(network)
    assert trainer.train().iteration == 2
    assert sorted(rows) == sorted(POLE_DEMOS.observations.tolist() * 4)
    assert 1e-4 < np.abs(weights_of(network) - before).max() < 40 * 1e-4


def test_held_out_steps_stop_cloning_before_it_memorises_a_coin():
    rng = np.random.default_rng(0)
    demos = replace(POLE_DEMOS, actions=rng.integers(2, size=500))
    whole = BCTrainer("CartPole-v1", demos).train()
    stopped = BCTrainer("CartPole-v1", demos, cloning=Cloning(held_out=0.3)).train()
    assert stopped.train().iteration < whole.iteration / 2
    errors = [np.abs(x.policy.probs(demos.observations) - 0.5).mean() for x in (stopped, whole)]
    assert errors[0] < 0.07 < 0.14 < errors[1]


def test_a_warm_start_clones_a_network():
    assert agreement(TRPOTrainer("CartPole-v1", POLE_DEMOS).policy) > 0.95
    assert agreement(TRPOTrainer("CartPole-v1", POLE_DEMOS, warm_start=False).policy) < 0.6


@pytest.mark.parametrize("algo", TRAINERS)
def test_a_warm_start_begins_at_clonings_return(algo):
    demos = builtin_demos("FrozenLake-v1", episodes=4)
    trainers = (
        BCTrainer("FrozenLake-v1", demos).train(),
        TRAINERS[algo]("FrozenLake-v1", demos, warm_start=True),
    )
    cloned, started = (evaluate(x.policy, "FrozenLake-v1").mean for x in trainers)
    assert started == pytest.approx(cloned, rel=0.005)
    assert cloned > 0.5


def test_a_warm_start_can_still_leave_a_cloned_action():
    trainer = TRPOTrainer("FrozenLake-v1", builtin_expert("FrozenLake-v1"), warm_start=True)
    trainer.policy.load_state_dict(
        TRPOTrainer("FrozenLake-v1", [1] * 16, warm_start=True).policy.state_dict()
    )
    assert evaluate(trainer.policy, "FrozenLake-v1").mean < 0.1
    assert evaluate(trainer.train().policy, "FrozenLake-v1").mean > 0.7


def test_the_prior_alone_leads_to_the_cloned_actions():
    def agreement_with(prior):
        still = RewardAscent(step_size=1e-12, calibrate_endings=False)
        options = {"warm_start": False, "prior": prior, "ascent": still}
        return agreement(TRPOTrainer("CartPole-v1", POLE_DEMOS, **options).train(30).policy)

    assert agreement_with(1.0) > 0.85 > 0.7 > agreement_with(0.0)


@pytest.mark.parametrize("cloned", [[0.5, 0.5], [0.999, 0.001]])
def test_the_prior_is_the_slope_of_a_kl_penalty_that_grows_with_the_clones_entropy(cloned):
    env, own = random_env(0), random_probs(0)
    values = action_values(policy_of(env, own), torch.arange(4))
    leaning = (
        ClonedPrior(policy_of(env, np.tile(cloned, (4, 1))), 3.0)(values).q_values - values.q_values
    )
    weight = 3.0 * (stats.entropy(cloned, base=2) + 0.02)
    np.testing.assert_allclose(leaning, weight * np.log((np.add(cloned, 0.01)) / (own + 0.01)))
