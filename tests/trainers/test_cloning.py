"""Behaviour cloning, alone and as a warm start."""

import numpy as np
import pytest

from tests.parts import builtin_demos, tiny_trainer
from torchgail import BCTrainer, Demonstrations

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


def test_a_warm_start_clones_a_network():
    assert agreement(tiny_trainer("CartPole-v1", POLE_DEMOS, warm_start=True).policy) > 0.95


@pytest.mark.parametrize("expert", [LAKE_DEMOS, [3] * 16], ids=["recorded", "table"])
def test_a_warm_start_leaves_every_action_open(expert):
    policy = tiny_trainer("FrozenLake-v1", expert, warm_start=True).policy
    assert policy.probs([4])[0, 3] > 0.9
    assert policy.table().min() > 1e-3
