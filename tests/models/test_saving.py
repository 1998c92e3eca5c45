"""Saving and loading policies and rewards."""

import gymnasium as gym
import numpy as np
import pytest

from tests.parts import own_network, randomized
from torchgail import DivergenceError, InputError, NetworkPolicy, Spaces, load_policy, load_reward
from torchgail.models.policies import POLICIES
from torchgail.models.rewards import REWARDS

LAKE, CARTPOLE = (Spaces.of(gym.make(name)) for name in ("FrozenLake-v1", "CartPole-v1"))


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        *[
            (kind, {})
            for kind in (*POLICIES.values(), *REWARDS.values())
            if "Conv" not in kind.__name__
        ],
        (POLICIES["mlp"], {"hidden": (5, 4, 3)}),
        (POLICIES["mlp"], {"hidden": [np.int64(5)]}),
        (REWARDS["mlp"], {"hidden": (5, 4)}),
        (REWARDS["linear"], {"features": 3}),
    ],
)
def test_a_module_comes_back_from_its_run_folder_unchanged(tmp_path, kind, options):
    module = randomized(kind(LAKE, **options))
    module.save(tmp_path / f"{kind.kind}.npz")
    loaded = {"policy": load_policy, "reward": load_reward}[kind.kind](str(tmp_path))
    assert type(loaded) is kind
    np.testing.assert_array_equal(loaded.table(), module.table())


def test_non_finite_weights_are_never_saved(tmp_path):
    policy = POLICIES["softmax"](LAKE)
    policy.weight.data[3, 1] = np.nan
    with pytest.raises(DivergenceError, match="not saved"):
        policy.save(tmp_path / "policy.npz")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("modules", "message"),
    [
        ({}, r"load_policy\(path, network=YourModule\(\)\)"),
        ({"network": own_network()[:1]}, "Return one number an action"),
        ({"network": own_network().append(own_network(2))}, "Pass the same modules"),
    ],
)
def test_your_own_network_must_be_passed_again_as_it_was(tmp_path, modules, message):
    NetworkPolicy(CARTPOLE, network=own_network()).save(tmp_path / "policy.npz")
    with pytest.raises(InputError, match=message):
        load_policy(tmp_path, **modules)
