"""The seed alone decides the weights, and training touches nothing else."""

import random
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch

from tests.parts import (
    TRAINERS,
    assert_same_weights,
    builtin_demos,
    own_network,
    tiny_trainer,
    weights_of,
)
from torchgail import evaluate, load_policy

DEMOS = {name: builtin_demos(name) for name in ("FrozenLake-v1", "CartPole-v1")}


def global_state():
    streams = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
    modes = torch.is_grad_enabled(), torch.get_default_dtype(), np.geterr()
    return streams, modes, torch.get_num_threads(), Path.cwd()


@pytest.mark.parametrize("algo", TRAINERS)
@pytest.mark.parametrize("env_id", DEMOS)
def test_the_same_seed_gives_the_same_weights_however_often_the_policy_is_used(env_id, algo):
    def use_policy(trainer, _):
        evaluate(trainer.policy, env_id, episodes=1)
        trainer.policy.predict(DEMOS[env_id].observations[0])
        torch.rand(1)

    first, again, other = (tiny_trainer(env_id, DEMOS[env_id], algo, seed=s) for s in (1, 1, 2))
    assert_same_weights(first.train(2), again.train(2, [use_policy]))
    assert (weights_of(first.policy) != weights_of(other.train(2).policy)).any()


@pytest.mark.parametrize("algo", TRAINERS)
@pytest.mark.parametrize("env_id", DEMOS)
def test_noise_in_place_of_the_environments_reward_leaves_the_weights_identical(env_id, algo):
    def trained(transform):
        env = gym.wrappers.TransformReward(gym.make(env_id), transform)
        return tiny_trainer(env, DEMOS[env_id], algo).train(3)

    rng = np.random.default_rng(0)
    assert_same_weights(trained(float), trained(lambda _: rng.normal()))


@pytest.mark.parametrize("q", ["exact", "estq"])
def test_a_models_rewards_leave_the_weights_identical(q):
    lakes = (gym.make("FrozenLake-v1", reward_schedule=pay) for pay in [(1, 0, 0), (-3, 5, 2)])
    assert_same_weights(*(tiny_trainer(env, DEMOS["FrozenLake-v1"], q=q).train(3) for env in lakes))


@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        ("FrozenLake-v1", {"q": "estq"}),
        ("CartPole-v1", {"algo": "npg"}),
        ("CartPole-v1", {"policy": own_network, "reward": own_network, "encoder": own_network}),
    ],
)
def test_no_global_state_changes_and_no_file_is_written(env_id, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = global_state()
    trainer = tiny_trainer(env_id, DEMOS[env_id], **options).train(2)
    evaluate(trainer.policy, env_id, episodes=2)
    assert global_state() == before
    assert not list(tmp_path.iterdir())


def test_loading_a_policy_changes_no_global_state(tmp_path):
    tiny_trainer("CartPole-v1", DEMOS["CartPole-v1"]).policy.save(tmp_path / "policy.npz")
    before = global_state()
    load_policy(tmp_path).predict(np.zeros(4))
    assert global_state() == before
