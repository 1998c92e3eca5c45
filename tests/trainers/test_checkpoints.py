"""A resumed trainer ends where an uninterrupted one does."""

import itertools
from functools import partial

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
from torchgail import L2, BCTrainer, InputError, RewardAscent, Sampling, builtin_expert

LAKE = partial(tiny_trainer, "FrozenLake-v1", builtin_expert("FrozenLake-v1"))
LAKE_DEMOS, POLE_DEMOS = builtin_demos("FrozenLake-v1"), builtin_demos("CartPole-v1", episodes=1)
POLE = partial(tiny_trainer, "CartPole-v1", POLE_DEMOS)
SETUPS = {
    "exact": partial(LAKE, q="exact"),
    "estq": partial(LAKE, q="estq"),
    "redraw": partial(LAKE, ascent=RewardAscent(redraw=True, optimizer="plain", radius=0.1)),
    "network-on-model": partial(LAKE, policy="mlp"),
    "table-critic": partial(tiny_trainer, "FrozenLake-v1", LAKE_DEMOS, q="critic"),
    "blackjack": partial(tiny_trainer, "Blackjack-v1", builtin_demos("Blackjack-v1", 20)),
    "batched": POLE,
    "full-replay": partial(POLE, sampling=Sampling(steps=24, chains=3, memory=2, random_steps=30)),
    "own-modules": partial(POLE, policy=own_network, reward=own_network),
    "torch-optimiser": partial(LAKE, ascent=RewardAscent(optimizer=torch.optim.AdamW)),
    "gymnasium": partial(tiny_trainer, partial(gym.make, "CartPole-v1"), POLE_DEMOS),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "checkpoint.pt"


def resume(make, path, iterations=2):
    """Return a trainer that wrote a checkpoint, and a new one that loaded it."""
    original, resumed = make().train(iterations), make(seed=1)
    original.save_checkpoint(path, notes={"best": 1.5})
    assert resumed.load_checkpoint(path) == {"best": 1.5}
    return original, resumed


@pytest.mark.parametrize("algo", TRAINERS)
@pytest.mark.parametrize("setup", SETUPS)
def test_resuming_gives_identical_weights_and_statistics(setup, algo, path):
    original, resumed = resume(partial(SETUPS[setup], algo=algo), path)
    assert [original.step(), original.step()] == [resumed.step(), resumed.step()]
    assert_same_weights(original, resumed)


@pytest.mark.parametrize("algo", ["trpo", "ppg"])
@pytest.mark.parametrize("setup", SETUPS)
def test_a_checkpoint_from_before_the_first_step_rewinds_a_trainer(setup, algo, path):
    original, resumed = resume(partial(SETUPS[setup], algo=algo), path, iterations=0)
    original.train(1).load_checkpoint(path)
    assert_same_weights(original.train(2), resumed.train(2))


def test_the_iterative_solver_resumes_from_the_same_guess(path):
    env = gym.make("torchgail/Garnet-v0", states=1100, actions=2)
    original, resumed = resume(partial(tiny_trainer, env, [0] * 1100), path)
    assert_same_weights(original.train(1), resumed.train(1))


def test_cloning_resumes_identically(path):
    original, resumed = resume(partial(BCTrainer, "CartPole-v1", POLE_DEMOS), path, iterations=1)
    np.testing.assert_array_equal(*(weights_of(x.train(1).policy) for x in (original, resumed)))


class Unreplayable(gym.Wrapper):
    """Starts each episode from a point that no seed decides."""

    starts = itertools.count()

    def reset(self, **kwargs):
        super().reset(**kwargs)
        self.unwrapped.state = np.full(4, 1e-5 * next(self.starts))
        self.steps, self.start = 0, self.unwrapped.state.astype(np.float32)
        return self.start, {}

    def step(self, action):
        self.steps += 1
        return super().step(action)


def test_an_environment_that_cannot_be_replayed_goes_on_from_a_fresh_episode(path):
    def make(**options):
        return tiny_trainer(Unreplayable(gym.make("CartPole-v1")), POLE_DEMOS, **options)

    original, resumed = resume(make, path)
    assert_same_weights(original, resumed)
    assert resumed.dynamics.chain.recover().all()
    assert resumed.env.steps == 0
    start = resumed.env.start
    np.testing.assert_array_equal(resumed.dynamics.chain.inputs[0], start)
    assert resumed.step().iteration == 3


def long_pole():
    env = gym.make("CartPole-v1")
    env.unwrapped.length = 0.6
    return env


@pytest.mark.parametrize(
    ("writer", "reader"),
    [
        (LAKE, partial(LAKE, algo="ppg")),
        (LAKE, partial(LAKE, gamma=0.5)),
        (LAKE, partial(LAKE, reward="table")),
        (LAKE, partial(LAKE, q="estq")),
        (LAKE, POLE),
        (POLE, partial(POLE, sampling=Sampling(chains=5))),
        (SETUPS["gymnasium"], partial(SETUPS["gymnasium"], sampling=Sampling(chains=5))),
        (LAKE, lambda: tiny_trainer(gym.make("FrozenLake-v1", is_slippery=False), LAKE.args[1])),
        (SETUPS["gymnasium"], partial(tiny_trainer, long_pole, POLE_DEMOS)),
        (LAKE, partial(tiny_trainer, "FrozenLake-v1", [1] * 16)),
        (
            POLE,
            partial(
                tiny_trainer, "CartPole-v1", POLE_DEMOS.subsample(2), prior=POLE().settings.prior
            ),
        ),
        (LAKE, partial(LAKE, ascent=RewardAscent(objective="logistic"))),
        (partial(LAKE, regularizer=L2(mu=1.0)), partial(LAKE, regularizer=L2(mu=2.0))),
        (POLE, partial(POLE, ascent=RewardAscent(calibrate_endings=False))),
        (LAKE, partial(LAKE, weight_averaging=0.9)),
    ],
    ids=[
        *("algo", "gamma", "reward", "q", "env", "batched-chains", "gymnasium-chains"),
        *("table", "physics", "expert", "demonstrations", "objective", "regulariser"),
        *("endings", "averaging"),
    ],
)
def test_a_checkpoint_of_other_settings_is_refused(writer, reader, path):
    writer().train(1).save_checkpoint(path)
    trainer = reader()
    with pytest.raises(InputError, match="other settings"):
        trainer.load_checkpoint(path)
    assert_same_weights(trainer.train(1), reader().train(1))
