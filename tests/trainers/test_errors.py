"""Bad settings stop before training, and non-finite updates stop training."""

import gymnasium as gym
import numpy as np
import pytest
from torch import nn

from tests.parts import TRAINERS, builtin_demos, policy_of, tiny_trainer
from tests.truth import random_env, random_probs
from torchgail import L2, Cloning, Critic, DivergenceError, EstQ, InputError, RewardAscent, Sampling

LAKE = {"env": "FrozenLake-v1", "expert": [0] * 16}
POLE = {"env": "CartPole-v1", "expert": builtin_demos("CartPole-v1", episodes=1)}
ONE_POLE = gym.make("CartPole-v1")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gamma": 1}, "gamma is 1"),
        ({"seed": -1}, "seed is -1"),
        ({"iterations": 0}, "iterations is 0"),
        ({"step_size": -0.1}, "algo.step_size is -0.1"),
        ({"algo": "fwpg", "step_size": 2}, "leaves the simplex"),
        ({"step_size": 2, "entropy": 1}, "Lower one of them"),
        ({"algo": "npg", "policy": "direct"}, "Choose policy=softmax"),
        ({"ascent": RewardAscent(steps=0)}, "ascent.steps is 0"),
        ({"regularizer": L2(mu=0)}, "regularizer.mu is 0"),
        ({"q": EstQ(rollouts=0.5)}, "q.rollouts is 0.5"),
        ({"q": "exakt"}, "one of exact, estq, critic"),
        ({"q": L2()}, "an EstQ or a Critic"),
        ({"q": type("Own", (Critic,), {})()}, "no subclass"),
        ({"q": "critic", "sampling": Sampling(reward_batch=9)}, "reward_batch applies only"),
        ({"policy": "mpl"}, "policy is 'mpl'"),
        ({"reward": 3}, "Expected a torch module"),
        ({"preset": "fast"}, "preset is 'fast'"),
        ({"device": "abacus"}, "Choose device=cpu"),
        ({"env": "Nowhere-v0"}, "Nowhere-v0"),
        ({"env": "Pendulum-v1"}, "needs Discrete, Multi"),
        ({"expert": "expert.npz"}, "load_demonstrations"),
        ({"expert": [4] * 16}, "a valid action for each of 16 states"),
        ({"expert": np.ones((16, 4))}, "rows of probabilities"),
        ({"expert": [[1], [1, 2]]}, "An expert table"),
        ({"expert": [{"observations": [0], "actions": [0]}]}, "load_demonstrations"),
        ({"expert": policy_of(random_env(0), random_probs(0))}, "The expert policy is for"),
        ({"expert": POLE["expert"]}, "observations"),
        ({**POLE, "q": "exact"}, "Choose q=critic"),
        ({**POLE, "policy": "softmax", "cloning": None}, "finite observation space"),
        ({**POLE, "sampling": Sampling(gradients="exact")}, "needs a transition model"),
        ({**POLE, "policy": nn.Linear(3, 2)}, "Linear fails on"),
        ({**POLE, "reward": nn.Linear(4, 1)}, "one number an action"),
        ({**POLE, "encoder": nn.Flatten(0)}, "one row an input"),
        ({**POLE, "env": lambda: ONE_POLE}, "same instance"),
        ({**POLE, "env": ONE_POLE, "sampling": Sampling(chains=2)}, "same instance"),
        ({"q": Critic(horizon=5)}, "q.horizon applies only to a continuous"),
        ({"fit_rate": 0.1}, "algo.fit_rate applies only to a network"),
        ({**POLE, "algo": "ppg", "averaging": 0.5}, "algo.averaging applies only to a table"),
        ({"sampling": Sampling(chains=2)}, "sampling.chains applies only to training without"),
        ({"algo": "npg", "solver_step_size": 0.1}, "applies only to algo.solver=sa"),
        ({"policy": "mlp", "cloning": Cloning(epochs=2)}, "applies only to algo=bc, a warm start"),
        ({**POLE, "policy": {"hidden": [100_000, 100_000]}}, "past the limit"),
        ({"reward": {"hidden": [8, 10**5, 10**5]}}, "past the limit"),
        ({**POLE, "sampling": Sampling(memory=10**9)}, "The replay would take"),
        ({**POLE, "batch": 10**11}, "algo.batch is"),
    ],
)
def test_a_bad_setting_is_refused_in_one_line(settings, message):
    with pytest.raises(InputError, match=message) as error:
        tiny_trainer(**{**LAKE, **settings})
    assert "\n" not in str(error.value)


def test_a_mistyped_option_is_named():
    with pytest.raises(TypeError, match="stepsize"):
        tiny_trainer(**LAKE, stepsize=0.1)


SETUPS = pytest.mark.parametrize(
    "settings",
    [
        LAKE,
        {**LAKE, "q": "estq"},
        {**LAKE, "q": "critic", "expert": builtin_demos(LAKE["env"])},
        POLE,
    ],
    ids=["exact", "estq", "table-critic", "network-critic"],
)


@SETUPS
def test_a_diverging_reward_stops_training_before_it_reaches_the_policy(settings):
    trainer = tiny_trainer(**settings).train(1)
    for weight in trainer.reward.parameters():
        weight.data.fill_(np.nan)
    with pytest.raises(DivergenceError, match=r"iteration 2.*Lower ascent\.step_size"):
        trainer.step()
    assert all(weight.isfinite().all() for weight in trainer.policy.parameters())


@pytest.mark.parametrize("algo", TRAINERS)
@pytest.mark.parametrize("settings", [LAKE, POLE], ids=["table", "network"])
def test_a_non_finite_policy_step_stops_training_before_any_callback(algo, settings):
    trainer, seen = tiny_trainer(**settings, algo=algo), []
    trainer.policy_step.step_size_at = lambda _: np.nan
    with pytest.raises(DivergenceError, match=r"Lower algo\.step_size"):
        trainer.train(1, [lambda _, stats: seen.append(stats)])
    assert not seen
