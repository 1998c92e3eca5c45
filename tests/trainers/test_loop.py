"""Driving a trainer, and how it treats the environment and the expert that it is given."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import RescaleObservation, TransformAction, TransformObservation
from scipy import stats

from tests.parts import TRAINERS, assert_same_weights, builtin_demos, tiny_trainer
from tests.truth import assert_mean_is, random_env, random_probs, true_occupancy
from torchgail import (
    L2,
    Critic,
    ExactQ,
    InputError,
    RewardAscent,
    Sampling,
    builtin_expert,
    record_demonstrations,
)
from torchgail.rollouts.env_batch import CompiledBatch

EXPERT = random_probs(0)
DEMOS = builtin_demos("CartPole-v1", episodes=1)


class Counting(gym.Wrapper):
    steps = 0

    def step(self, action):
        self.steps += 1
        return super().step(action)


def test_train_finishes_the_plan_and_can_then_go_on():
    trainer, seen = tiny_trainer(random_env(0), EXPERT, iterations=3), []
    callbacks = [lambda _, stats: seen.append(stats.iteration)]
    trainer.step()
    trainer.train(callbacks=callbacks).train(callbacks=callbacks).train(2, callbacks)
    assert seen == [2, 3, 4, 5]


def test_a_callback_can_stop_training_until_the_next_call():
    trainer = tiny_trainer(random_env(0), EXPERT, iterations=4)
    assert trainer.train(callbacks=[lambda trainer, _: trainer.stop()]).iteration == 1
    assert trainer.train().iteration == 4


def test_statistics_describe_the_iteration():
    env = random_env(0)
    options = {
        "sampling": Sampling(gradients="exact"),
        "ascent": RewardAscent(steps=1, optimizer="plain", step_size=0.1, objective="value"),
        "regularizer": L2(mu=0.5),
    }
    trainer = tiny_trainer(env, EXPERT, gamma=0.8, reward="table", **options).train(2)
    probs, rewards, reported = trainer.policy.table(), trainer.reward.table(), trainer.step()
    expert, learner = true_occupancy(env, EXPERT, 0.8), true_occupancy(env, probs, 0.8)
    states = learner[:-1].reshape(4, 2).sum(1) / learner[:-1].sum()
    expected = {
        "objective": (expert - learner) @ rewards / 0.2 - 0.25 * rewards @ rewards,
        "entropy": states @ stats.entropy(probs, axis=1),
        "kl": states @ stats.entropy(probs, trainer.policy.table(), axis=1),
        "reward_size": np.sqrt((expert + learner) @ rewards**2 / 2),
    }
    assert {name: getattr(reported, name) for name in expected} == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("algo", TRAINERS)
def test_training_and_warm_starts_work_where_gradients_are_switched_off(algo):
    with torch.no_grad():
        quiet = tiny_trainer("CartPole-v1", DEMOS, algo, warm_start=algo == "trpo").train(1)
    usual = tiny_trainer("CartPole-v1", DEMOS, algo, warm_start=algo == "trpo").train(1)
    assert_same_weights(quiet, usual)


def test_an_instance_keeps_its_wrappers_and_every_step_is_counted():
    env = Counting(gym.make("CartPole-v1"))
    assert tiny_trainer(env, DEMOS).train(2).env_steps == env.steps > 96


def test_the_trainers_policy_is_the_average_of_the_iterates():
    def tables(kept):
        trainer = tiny_trainer(random_env(0), EXPERT, weight_averaging=kept)
        return [trainer.train(1).policy.table() for _ in range(2)]

    (first, second), averages = tables(0.0), tables(0.1)
    np.testing.assert_allclose(averages, [first, 0.1 * first + 0.9 * second])
    assert np.abs(first - second).max() > 0.01


def test_training_explores_though_the_policy_is_sure():
    sure = torch.nn.Linear(4, 2)
    sure.bias.data = torch.tensor([50.0, -50.0])
    sampling = Sampling(steps=4000, exploration=0.4, random_steps=16)
    trainer = tiny_trainer("CartPole-v1", DEMOS, policy=sure, sampling=sampling).train(1)
    assert_mean_is(trainer.dynamics.replay.held.actions[16:], 0.2)


def test_the_policy_step_covers_new_replayed_and_demonstrated_segments():
    trainer = tiny_trainer("CartPole-v1", DEMOS, q=Critic(replayed=2, demonstrated=5)).train(1)
    inputs = trainer.dynamics.action_values(trainer.policy, trainer.reward, 0.0).inputs.numpy()
    is_shown = (inputs[:, None] == DEMOS.observations).all(2).any(1)
    assert is_shown.tolist() == [False] * (48 + 2 * 16) + [True] * 5 * 16


def test_the_learners_episodes_are_cut_where_the_experts_were():
    short = gym.make("MountainCar-v0", max_episode_steps=7)
    demos = record_demonstrations(lambda _: 0, short, episodes=2)
    replay = tiny_trainer(gym.make("MountainCar-v0"), demos).dynamics.replay
    assert np.flatnonzero(replay.held.ended).tolist() == [6, 13, 20, 27, 34, 41]


def test_estqs_steps_are_counted_too():
    exact, estq = (tiny_trainer(random_env(0), EXPERT, q=q).step() for q in ("exact", "estq"))
    assert estq.env_steps > exact.env_steps > 0


@pytest.mark.parametrize(
    ("env", "batched", "is_compiled", "chains"),
    [
        ("CartPole-v1", True, True, 3),
        ("CartPole-v1", False, False, 3),
        ("WrappedPole-v0", True, False, 3),
        (lambda: gym.make("CartPole-v1"), True, False, 3),
        (gym.make("CartPole-v1"), True, False, 1),
    ],
)
def test_only_an_unmodified_id_is_batched(monkeypatch, env, batched, is_compiled, chains):
    spec = EnvSpec("WrappedPole-v0", lambda: Counting(gym.make("CartPole-v1").unwrapped))
    monkeypatch.setitem(gym.registry, spec.id, spec)
    trainer = tiny_trainer(env, DEMOS, sampling=Sampling(chains=chains, batched=batched))
    assert isinstance(trainer.dynamics.chain.envs, CompiledBatch) is is_compiled
    assert len(trainer.dynamics.chain.play(None, 1).actions) == chains


def test_a_batched_environment_keeps_the_time_limit_of_its_id():
    sampling = Sampling(chains=1, random_steps=200)
    trainer = tiny_trainer(
        "MountainCar-v0", builtin_demos("MountainCar-v0"), sampling=sampling, gamma=1 - 1e-12
    )
    rollout = trainer.dynamics.chain.play(None, 400)
    assert np.flatnonzero(rollout.ended).tolist() == [199, 399]
    assert not rollout.terminated.any()


@pytest.mark.parametrize(
    ("make", "kind"),
    [
        (lambda: random_env(0), ExactQ),
        (lambda: Counting(random_env(0)), Critic),
    ],
)
def test_the_critic_is_the_default_where_there_is_no_trustworthy_model(make, kind):
    demos = record_demonstrations(lambda _: 0, random_env(0, max_steps=20), episodes=2)
    assert type(tiny_trainer(make, demos).settings.q) is kind


@pytest.mark.parametrize("q", ["exact", "critic"])
def test_an_environment_with_no_time_limit_trains_from_an_expert_that_never_finishes(q):
    trainer = tiny_trainer("CliffWalking-v1", lambda _: 3, q=q, warm_start=False, prior=0)
    assert trainer.train(10).policy.probs([36])[0, 3] > 0.9


def test_an_expert_may_be_a_policy_a_table_of_probabilities_or_a_list_of_actions():
    policy = builtin_expert("FrozenLake-v1")
    forms = policy, policy.table(), policy.table().argmax(1).tolist()
    first, *others = (tiny_trainer("FrozenLake-v1", form).train(2) for form in forms)
    for other in others:
        assert_same_weights(first, other)


def test_the_builtin_expert_is_found_from_an_id_too():
    assert builtin_expert("CliffWalking-v1").predict(36) == 0


@pytest.mark.parametrize(
    ("env_id", "wrap"),
    [
        ("MountainCar-v0", lambda env: RescaleObservation(env, np.float32(-1), np.float32(1))),
        ("MountainCar-v0", lambda env: TransformObservation(env, np.negative, None)),
        ("MountainCar-v0", lambda env: TransformObservation(env, lambda x: x.clip(max=0.02), None)),
        ("FrozenLake-v1", lambda env: TransformAction(env, lambda action: 3 - action, None)),
    ],
)
def test_the_builtin_expert_refuses_wrappers_that_it_would_misread(env_id, wrap):
    with pytest.raises(InputError, match="wrappers change"):
        builtin_expert(wrap(gym.make(env_id)))
    assert builtin_expert(Counting(gym.make(env_id))) is not None


@pytest.mark.parametrize("is_recorded", [False, True])
def test_gamma_defaults_to_the_length_of_the_experts_episodes(is_recorded):
    env = gym.make("CliffWalking-v1")
    expert = builtin_demos("CliffWalking-v1") if is_recorded else builtin_expert(env)
    assert tiny_trainer(env, expert, gamma=None).problem.gamma == pytest.approx(12 / 13, abs=1e-3)
