"""Users' own modules, policy steps and regularisers."""

from dataclasses import dataclass

import numpy as np
import pytest
import torch
from torch import nn

import torchgail
from tests.parts import (
    TRAINERS,
    assert_same_weights,
    builtin_demos,
    own_network,
    tiny_trainer,
    weights_of,
)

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


@pytest.mark.parametrize("algo", ["trpo", "npg"])
def test_your_modules_are_in_training_mode_for_their_own_steps_and_no_longer(algo):
    def network():
        layer = nn.utils.parametrizations.spectral_norm(nn.Linear(4, 8))
        return nn.Sequential(nn.BatchNorm1d(4), layer, nn.Tanh(), nn.Linear(8, 2))

    ascent = torchgail.RewardAscent(step_size=0.03)
    modules = {"policy": network, "reward": network, "warm_start": False, "ascent": ascent}
    trainer = tiny_trainer("CartPole-v1", DEMOS, algo, **modules).train(10)
    for layers in (trainer.policy.network, trainer.reward.network.network):
        assert layers[0].running_var.max() < 0.9  # It starts at 1, and CartPole's inputs are small.
        assert not layers.training
    assert torch.linalg.matrix_norm(layers[1].weight, 2).item() == pytest.approx(1, abs=0.1)


def test_training_mode_leaves_frozen_parts_alone_and_a_reward_with_dropout_at_zero():
    ascent = torchgail.RewardAscent(steps=1)
    assert (
        tiny_trainer("CartPole-v1", DEMOS, reward=own_network, ascent=ascent).step().reward_size
        == 0
    )
    trainer = tiny_trainer("CartPole-v1", DEMOS, reward="linear", encoder=normalised_network).train(
        1
    )
    assert trainer.reward.encoder[0].running_var.tolist() == [1] * 4


def test_a_module_that_you_pass_ready_made_is_not_cloned_over():
    before = weights_of(network := own_network())
    tiny_trainer("CartPole-v1", DEMOS, policy=network)
    np.testing.assert_array_equal(weights_of(network), before)


def test_your_parts_may_have_any_constructor_and_any_names_for_their_options():
    class Still(torchgail.SimplexStep):
        def __init__(self, share):
            self.share = share

        def target(self, values, step_size):
            return values.log_probs.exp() * self.share

    @dataclass(kw_only=True, eq=False)
    class Floor(torchgail.Regularizer):
        noise: float = -1.0

        def penalty(self, point):
            return -self.noise * point.values.square().sum()

    trainer = torchgail.Trainer("FrozenLake-v1", LAKE_EXPERT, Still(1.0), regularizer=Floor())
    assert trainer.step().kl == pytest.approx(0)


class Attending(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Linear(1, 8)
        self.layer = nn.TransformerEncoderLayer(8, 2, 8, dropout=0.0, batch_first=True)

    def forward(self, inputs):
        return self.layer(self.embed(inputs[..., None])).flatten(1)


def test_the_natural_gradient_passes_through_attention():
    assert tiny_trainer("CartPole-v1", DEMOS, "npg", encoder=Attending).train(1).step().kl > 0


@dataclass(kw_only=True, eq=False)
class Vanilla(torchgail.PolicyStep):
    saved = ("optimizer",)

    def start(self, policy):
        self.optimizer = torch.optim.Adam(policy.parameters(), 0.01)

    def update(self, policy, values, step_size):
        self.optimizer.zero_grad()
        (-policy(values.inputs).exp() * values.q_values).mean().backward()
        self.optimizer.step()


def test_your_part_may_hold_a_torch_optimiser_across_a_checkpoint(tmp_path):
    cloning = torchgail.Cloning(epochs=1)
    first, second = (
        torchgail.Trainer("CartPole-v1", DEMOS, Vanilla(), cloning=cloning) for _ in range(2)
    )
    first.train(2).save_checkpoint(tmp_path / "saved")
    second.load_checkpoint(tmp_path / "saved")
    assert_same_weights(first.train(2), second.train(2))


class PairReward(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(6, 1)

    def forward(self, observations, actions):
        return self.layer(torch.cat([observations, nn.functional.one_hot(actions, 2)], 1))


def test_a_reward_may_be_a_module_of_observation_and_action(tmp_path):
    demos = torchgail.record_demonstrations(lambda _: 1, "CartPole-v1", episodes=3)
    module, seen = PairReward(), demos.observations[0]
    pair = torch.from_numpy(seen[None]), torch.tensor([1])
    start = module(*pair).item()
    reward = tiny_trainer("CartPole-v1", demos, reward=module, warm_start=False).train(5).reward
    assert reward.predict(seen, 1) == pytest.approx(module(*pair).item() - start, abs=1e-6)
    assert reward.predict(seen, 1) > reward.predict(seen, 0)
    reward.save(tmp_path / "reward.npz")
    assert torchgail.load_reward(tmp_path, network=PairReward()).predict(seen, 1) == reward.predict(
        seen, 1
    )
