"""Users' own modules, policy steps and regularisers."""

from dataclasses import dataclass

import numpy as np
import pytest
import torch
from torch import nn

import torchgail
from tests.parts import TRAINERS, builtin_demos, own_network, tiny_trainer, weights_of

DEMOS = builtin_demos("CartPole-v1", episodes=1)
LAKE_EXPERT = torchgail.builtin_expert("FrozenLake-v1")


def normalised_network():
    return nn.Sequential(nn.BatchNorm1d(4), own_network())


@pytest.mark.parametrize("algo", TRAINERS)
@pytest.mark.parametrize("argument", ["network", "encoder"])
def test_your_modules_are_trained_saved_and_loaded(algo, argument, tmp_path):
    roles = ["policy", "reward"] if argument == "network" else ["encoder"]
    trainer = tiny_trainer("CartPole-v1", DEMOS, algo, **dict.fromkeys(roles, normalised_network))
    inputs = trainer.policy.inputs(DEMOS.observations)
    loaders = {trainer.policy: torchgail.load_policy, trainer.reward: torchgail.load_reward}
    before = {module: module(inputs) for module in loaders}
    trainer.train(2)
    for module, load in loaders.items():
        module.save(tmp_path / "module.npz")
        loaded = load(tmp_path / "module.npz", **{argument: normalised_network()})
        assert torch.equal(loaded(inputs), module(inputs))
        assert not torch.equal(before[module], module(inputs))


@pytest.mark.parametrize("algo", TRAINERS)
def test_a_factory_may_ask_for_the_spaces_and_serve_a_model(algo):
    def table(spaces):
        return nn.Embedding(spaces.num_states, spaces.num_actions)

    trainer = tiny_trainer("FrozenLake-v1", LAKE_EXPERT, algo, policy=table, reward=table)
    assert max(trainer.step().kl for _ in range(4)) > 0  # A tiny batch may be wholly absorbed.


def test_a_module_instance_is_trained_in_place_except_for_its_frozen_weights():
    network = own_network()
    first, last = weights_of(network[0].requires_grad_(False)), weights_of(network[-1])
    tiny_trainer("CartPole-v1", DEMOS, policy=network).train(2)
    np.testing.assert_array_equal(weights_of(network[0]), first)
    assert (weights_of(network[-1]) != last).any()


def test_a_loaded_policy_keeps_its_input_scale_under_new_demonstrations():
    policy = tiny_trainer("CartPole-v1", DEMOS).train(1).policy
    before = weights_of(policy)
    tiny_trainer("CartPole-v1", DEMOS.subsample(50), policy=policy)
    np.testing.assert_array_equal(weights_of(policy), before)


@dataclass(kw_only=True, eq=False)
class Greedy(torchgail.SimplexStep):
    sharpness: float = 1.0

    def target(self, values, step_size):
        self.last = (self.sharpness * values.q_values).softmax(-1)
        return self.last


def test_your_policy_step_decides_the_next_policy():
    trainer = torchgail.Trainer("FrozenLake-v1", LAKE_EXPERT, Greedy(sharpness=3.0)).train(2)
    assert trainer.name == "greedy"
    np.testing.assert_allclose(trainer.policy.table(), trainer.policy_step.last, atol=1e-12)


class TowardsOne(torchgail.Regularizer):
    def penalty(self, point):
        return 1e4 * (point.values - 1).square().sum()


def test_your_regulariser_shapes_the_reward():
    ascent = torchgail.RewardAscent(optimizer="plain", steps=20, step_size=2e-5, radius=10.0)
    trainer = tiny_trainer(
        "FrozenLake-v1", LAKE_EXPERT, reward="table", regularizer=TowardsOne(), ascent=ascent
    )
    np.testing.assert_allclose(trainer.train(1).reward.table(), 1, atol=0.01)
