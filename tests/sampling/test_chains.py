"""The restart chains and the demonstrations estimate the discounted occupancy."""

import gymnasium as gym
import numpy as np
import pytest

from tests.parts import SpaceEnv, builtin_demos, env_chain, policy_of, problem_of
from tests.truth import assert_mean_is, random_env, random_probs, true_occupancy
from torchgail import InputError, NetworkPolicy, Sampling, record_demonstrations
from torchgail.sampling.demo_visits import DemoVisits
from torchgail.sampling.model_chain import ExactOccupancy, ModelChain

GAMMA = 0.8
PROBS = random_probs(0)


def model_chain(steps, horizon=None, kind=ModelChain):
    problem = problem_of(random_env(0), GAMMA)
    sampling = Sampling(steps=steps, reward_batch=steps).prepared(problem)
    chain = kind(problem.model, sampling, horizon)
    chain.follow(PROBS)
    return chain


@pytest.mark.parametrize("horizon", [None, 1, 3])
def test_the_model_chain_visits_pairs_as_the_occupancy_says(horizon):
    chain = model_chain(20_000, horizon)
    batches = [chain.visits().weights for _ in range(40)]
    assert_mean_is(batches, true_occupancy(random_env(0), PROBS, GAMMA, horizon))


def test_the_model_chain_is_one_trajectory_however_it_is_cut():
    chain = model_chain(1, horizon=3)
    pieces = np.concatenate([chain.run(steps) for steps in (1, 2, 7, 190)])
    np.testing.assert_array_equal(pieces, model_chain(1, horizon=3).run(200))


def test_absorbed_steps_are_not_counted_as_simulated():
    chain = model_chain(1)
    pairs = chain.run(500)
    assert chain.env_steps == np.count_nonzero(pairs < PROBS.size) < 500


@pytest.mark.parametrize("kind", [ModelChain, ExactOccupancy])
def test_a_rollout_weights_states_by_their_occupancy(kind):
    chain, env = model_chain(5000, kind=kind), random_env(0)
    batches = [chain.rollout(policy_of(env, PROBS)).weights for _ in range(40)]
    assert_mean_is(batches, true_occupancy(env, PROBS, GAMMA)[:-1].reshape(4, 2).sum(1))


@pytest.mark.parametrize(("horizon", "max_steps"), [(None, None), (3, None), (None, 3)])
def test_the_environment_chain_visits_pairs_as_the_occupancy_says(horizon, max_steps):
    envs = [random_env(0, max_steps=max_steps) for _ in range(4)]
    chain, batches = env_chain(envs, problem_of(envs[0], GAMMA), 500, horizon), []
    for _ in range(30):
        chain.rollout(policy_of(envs[0], PROBS))
        batches.append(chain.visits().weights)
    assert_mean_is(batches, true_occupancy(envs[0], PROBS, GAMMA, horizon or max_steps))


def test_environment_chains_carry_on_across_rollouts_and_never_count_a_reset():
    envs = [gym.make("CartPole-v1") for _ in range(3)]
    problem, physics = problem_of(envs[0], 0.97), gym.make("CartPole-v1").unwrapped
    chain = env_chain(envs, problem, steps=6)
    rollouts = [chain.rollout(NetworkPolicy(problem.spaces))[:5] for _ in range(60)]
    inputs, actions, next_inputs, terminated, ended = map(
        np.concatenate, zip(*rollouts, strict=True)
    )
    assert chain.env_steps == len(actions) == 360
    assert terminated.any()
    np.testing.assert_array_equal(inputs[3:][~ended[:-3]], next_inputs[:-3][~ended[:-3]])
    assert (np.abs(inputs[3:][ended[:-3]]) <= 0.05).all()  # The range of CartPole's starts.
    for row, action in enumerate(actions):
        physics.reset()
        physics.state = inputs[row]
        np.testing.assert_allclose(physics.step(action)[0], next_inputs[row], atol=1e-5)


def test_truncations_restart_the_chain_and_never_absorb():
    env = random_env(0, ending=0, max_steps=1)
    chain = env_chain([env], problem_of(env), 50)
    rollout = chain.rollout(policy_of(env, PROBS))
    assert rollout.ended.all()
    assert not rollout.terminated.any()
    assert chain.visits().weights[-1] == 0


@pytest.mark.parametrize(
    ("space", "observation", "message"),
    [
        (gym.spaces.Box(-1, 1, (2,)), np.full(2, np.nan), "observation with NaN"),
        (gym.spaces.Discrete(4), 4, "Correct its observation_space"),
    ],
)
def test_an_impossible_observation_is_reported(space, observation, message):
    env = SpaceEnv(space)
    env.points = [observation] * 16
    problem = problem_of(env)
    with pytest.raises(InputError, match=message):
        env_chain([env], problem, 4).rollout(NetworkPolicy(problem.spaces))


def demo_visits(env, demos, batch):
    problem = problem_of(env, GAMMA, expert_inputs=demos.observations)
    return DemoVisits(demos, Sampling(reward_batch=batch).prepared(problem))


def test_demonstrations_estimate_the_same_occupancy_as_a_chain_with_their_horizon():
    env, sets = random_env(0, max_steps=3), []
    for seed in range(20):
        demos = record_demonstrations(policy_of(env, PROBS), env, episodes=50, seed=seed)
        sets.append(demo_visits(env, demos, 1).visits().weights)
    assert_mean_is(sets, true_occupancy(env, PROBS, GAMMA, horizon=3))


def test_batches_of_demonstrations_average_to_the_whole_set():
    env, demos = gym.make("MountainCar-v0"), builtin_demos("MountainCar-v0")

    def moments(visits):
        return (visits.weights[:-1].reshape(-1, 3).T @ visits.inputs).ravel()

    sampled, whole = demo_visits(env, demos, 16), demo_visits(env, demos, len(demos)).visits()
    assert sampled.visits().weights.sum() == pytest.approx(1)
    assert_mean_is([moments(sampled.visits()).sum() for _ in range(500)], moments(whole).sum())
