"""Policies, rewards, their input scale and their optimiser."""

import copy

import numpy as np
import pytest
import torch
from gymnasium import spaces

from tests.parts import SpaceEnv, own_network, randomized, weights_of
from tests.truth import assert_mean_is
from torchgail import InputError, NetworkReward, Spaces, TableReward
from torchgail.models.encoders import Moments, Standardize
from torchgail.models.optimizer import Adam
from torchgail.models.policies import POLICIES
from torchgail.models.rewards import REWARDS

FINITE = Spaces.of(SpaceEnv(spaces.Discrete(4, start=10)))
BOX = Spaces.of(SpaceEnv(spaces.Box(-1, 1, (4,))))


@pytest.mark.parametrize("kind", sorted(POLICIES.keys() - {"cnn"}))
def test_a_policy_starts_uniform(kind):
    np.testing.assert_allclose(POLICIES[kind](FINITE).table(), 1 / 3)


@pytest.mark.parametrize("kind", sorted(REWARDS.keys() - {"cnn"}))
def test_a_reward_starts_at_zero(kind):
    assert REWARDS[kind](FINITE).table().tolist() == [0] * 13


def test_a_reward_on_your_own_network_starts_at_zero():
    reward = NetworkReward(BOX, network=own_network(outputs=3)).eval()
    assert reward.predict(np.ones(4), 5) == 0


@pytest.mark.parametrize("kind", ["direct", "softmax"])
def test_actions_are_drawn_by_their_probabilities_and_numbered_as_the_environments(kind):
    policy = POLICIES[kind](FINITE)
    policy.assign(torch.tensor([[1, 0, 0], [0.3, 0, 0.7], [0, 1, 0], [0, 1, 0]]))
    actions = policy.act([11] * 5000, rng=np.random.default_rng(0))
    assert_mean_is(actions[:, None] == [5, 6, 7], [0.3, 0, 0.7])
    np.testing.assert_allclose(policy.probs([11]), [[0.3, 0, 0.7]], atol=1e-7)
    assert policy.predict(11, deterministic=True) == 7
    assert type(policy.predict(10)) is int


def test_a_reward_takes_raw_observations_and_actions():
    reward = randomized(TableReward(FINITE))
    assert reward.predict(12, 6) == reward.weight[2, 1].item()
    with pytest.raises(InputError, match="not an action"):
        reward.predict(12, 0)


def test_inputs_are_standardised_even_where_the_expert_holds_one_constant():
    inputs = np.random.default_rng(0).normal([1e3, 0, 7, 0], [50, 1e-4, 0, 0], (100, 4))
    encoder = Standardize(4)
    encoder.fit(Moments.of(inputs.astype(np.float32)))
    features, signs = np.hsplit(encoder(torch.from_numpy(inputs).float()).numpy(), 2)
    np.testing.assert_array_equal(np.sign(signs), np.sign(inputs))
    assert np.abs(signs).max() < 1
    np.testing.assert_allclose(features.mean(0), 0, atol=1e-4)
    np.testing.assert_allclose(features.std(0), [1, 1, 0, 0], atol=1e-4)


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_our_adam_takes_the_same_steps_as_torchs(layout):
    ours = randomized(torch.nn.Conv2d(3, 2, 2)).to(memory_format=layout)
    theirs, inputs = copy.deepcopy(ours), torch.arange(48.0).view(1, 3, 4, 4).sin()
    adam, reference = Adam(ours, 0.5), torch.optim.Adam(theirs.parameters(), 0.1, (0.5, 0.99))
    for _ in range(5):
        adam.minimize(ours(inputs).square().sum(), 0.1)
        reference.zero_grad()
        theirs(inputs).square().sum().backward()
        reference.step()
    np.testing.assert_allclose(weights_of(ours), weights_of(theirs), atol=1e-5)
