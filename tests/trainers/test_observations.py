"""Every kind of observation goes through every trainer, and through saving and loading."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from torch.utils._python_dispatch import TorchDispatchMode

from tests.parts import TRAINERS, SpaceEnv, builtin_demos, own_network, tiny_trainer
from torchgail import (
    BCTrainer,
    Cloning,
    RewardAscent,
    load_policy,
    load_reward,
    record_demonstrations,
)

UNCLONED = {"warm_start": False, "prior": 0, "ascent": RewardAscent(steps=10, step_size=6e-3)}
SPACES = {
    "scalar": spaces.Box(-1, 1, ()),
    "vector": spaces.Box(-1e4, 1e4, (3,), np.float64),
    "image": spaces.Box(0, 255, (4, 4, 3), np.uint8),
    "discrete": spaces.Discrete(5, start=-2),
    "multi-discrete": spaces.MultiDiscrete([3, 2], start=[1, -1]),
    "large-multi-discrete": spaces.MultiDiscrete([[20, 20], [20, 20]]),
    "multi-binary": spaces.MultiBinary((2, 2)),
    "tuple": spaces.Tuple([spaces.Discrete(3, start=1), spaces.MultiBinary(2)]),
    "dict": spaces.Dict(
        body=spaces.Tuple([spaces.Box(0, 1, ()), spaces.Discrete(2)]), view=spaces.Box(0, 1, (2, 2))
    ),
}


def check_training_and_saving(make, algo, action, folder):
    """Train towards an expert with one action, and require the loaded policy to favour it."""
    demos = record_demonstrations(lambda _: action, make, episodes=3, min_steps=150)
    trainer = tiny_trainer(make, demos, algo, **UNCLONED).train(4)
    trainer.policy.save(folder / "policy.npz")
    trainer.reward.save(folder / "reward.npz")
    policy, reward, env = load_policy(folder), load_reward(folder), make()
    raw = [env.reset(seed=seed)[0] for seed in range(8)]
    np.testing.assert_array_equal(policy.probs(raw), trainer.policy.probs(raw))
    assert reward.predict(raw[0], action) == trainer.reward.predict(raw[0], action)
    assert env.action_space.contains(policy.predict(raw[0]))
    assert policy.probs(demos.observations).mean(0).argmax() == action - env.action_space.start


@pytest.mark.parametrize("algo", TRAINERS)
@pytest.mark.parametrize("name", SPACES)
def test_any_observations_and_actions_that_start_at_5(name, algo, tmp_path):
    check_training_and_saving(partial(SpaceEnv, SPACES[name]), algo, 7, tmp_path)


@pytest.mark.filterwarnings("ignore:The observation field 'mission'")
@pytest.mark.parametrize("algo", TRAINERS)
def test_minigrid(algo, tmp_path):
    pytest.importorskip("minigrid")
    make = partial(gym.make, "MiniGrid-Empty-5x5-v0", max_steps=8)
    check_training_and_saving(make, algo, 1, tmp_path)


@pytest.mark.parametrize("is_nested", [False, True])
@pytest.mark.parametrize(
    ("offset", "dtype"),
    [(2e6, np.float64), (1e12, np.float64), (1e10, np.int64), (2e5, np.float32)],
)
def test_observations_far_from_zero_are_told_apart(offset, dtype, is_nested, tmp_path):
    space = spaces.Box(offset - 1, offset + 1, (1,), dtype)
    make = partial(SpaceEnv, spaces.Tuple([space]) if is_nested else space)
    demos = record_demonstrations(
        lambda x: 5 + (np.sum(x) > offset), make, episodes=1, min_steps=300
    )
    cloned = BCTrainer(make, demos, cloning=Cloning(epochs=60)).train()
    for trainer in (cloned, tiny_trainer(make, demos, **UNCLONED).train(40)):
        trainer.policy.save(tmp_path / "policy.npz")
        chosen = load_policy(tmp_path).act(demos.observations, deterministic=True)
        assert (chosen == demos.actions).mean() > 0.85


@pytest.mark.parametrize("algo", ["trpo", "npg"])
@pytest.mark.parametrize(
    ("env_id", "options"),
    [("FrozenLake-v1", {}), ("CartPole-v1", {}), ("CartPole-v1", {"policy": own_network})],
)
def test_training_follows_a_default_dtype_of_float64(env_id, options, algo):
    torch.set_default_dtype(torch.float64)
    try:
        trainer = tiny_trainer(env_id, demos := builtin_demos(env_id), algo, **options).train(2)
        assert trainer.policy.predict(demos.observations[0]) in (0, 1, 2, 3)
    finally:
        torch.set_default_dtype(torch.float32)
    assert {weight.dtype for weight in trainer.reward.parameters()} == {torch.float64}


class WithoutFloat64(TorchDispatchMode):
    """Stands in for MPS, on which no arithmetic may have a float64 operand."""

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        result = function(*arguments, **options or {})
        if function.__name__.split(".")[0] not in ("lift_fresh", "_to_copy", "detach"):
            assert all(getattr(x, "dtype", None) != torch.float64 for x in arguments), function
        return result


@pytest.mark.parametrize("algo", ["trpo", "ppg", "npg"])
@pytest.mark.parametrize("env_id", ["FrozenLake-v1", "CartPole-v1"])
def test_networks_are_cloned_and_trained_without_float64(env_id, algo):
    demos = builtin_demos(env_id)
    options = {"policy": "mlp", "warm_start": True, "cloning": Cloning(epochs=1)}
    trainer = tiny_trainer(env_id, demos, algo, **options)
    cloner = BCTrainer(env_id, demos, policy="mlp")
    if env_id == "FrozenLake-v1":  # The table is made on the CPU, which this mode cannot tell.
        trainer.policy.table = trainer.policy.table().copy
    with WithoutFloat64():
        assert trainer.step().iteration == cloner.step().iteration == 1
