"""Every estimator of Q against a dense solve of the Bellman equation."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from scipy import stats

import torchgail
from tests.parts import env_chain, policy_of, problem_of, reward_of
from tests.truth import (
    assert_mean_is,
    random_env,
    random_probs,
    random_rewards,
    true_occupancy,
    true_q,
)
from torchgail import Critic, NetworkPolicy, NetworkReward, Sampling
from torchgail.finite.chain import StateVisits
from torchgail.finite.dynamics import ExactSolver, RolloutSolver
from torchgail.finite.reading import read_model
from torchgail.models.networks import MLP, seeded_torch
from torchgail.rollouts.dynamics import SampledDynamics
from torchgail.rollouts.network_critic import NetworkCritic, lambda_returns
from torchgail.rollouts.replay import Replay
from torchgail.rollouts.table_critic import TableCritic

GAMMA = 0.8
PROBS, REWARDS = random_probs(0), random_rewards(0)


def regularised_q(env, entropy):
    """Return Q under r − λω, where ω is the policy's KL divergence from uniform."""
    penalty = entropy * stats.entropy(PROBS, [0.5, 0.5], axis=1)
    return true_q(env, PROBS, REWARDS - np.append(penalty.repeat(2), 0), GAMMA)


def model_estimates(rollouts, env, count, rewards=REWARDS, entropy=0.0, gamma=GAMMA):
    problem, model, policy = problem_of(env, gamma), read_model(env), policy_of(env, PROBS)
    solver = RolloutSolver(problem, rollouts) if rollouts else ExactSolver(problem)
    visits = StateVisits(PROBS, np.full(4, 0.25), np.array([0, 0, 0, 2]))
    return [
        solver(model, visits, rewards.copy(), policy, entropy).q_values.numpy()
        for _ in range(count)
    ]


def estimates_from_play(envs, problem, critic, steps, count, policy, reward, entropy=0.0):
    replay = Replay(problem, Sampling(steps=steps, chains=len(envs), memory=20))
    dynamics = SampledDynamics(env_chain(envs, problem), replay, critic)
    for _ in range(count):
        dynamics.collect(policy)
        yield dynamics.action_values(policy, reward, entropy)


@pytest.mark.parametrize("entropy", [0.0, 2.0])
@pytest.mark.parametrize("estimator", [None, 1000], ids=["exact", "estq"])
def test_model_estimators_average_to_the_true_q(estimator, entropy):
    env = random_env(0)
    estimates = model_estimates(estimator, env, 40, entropy=entropy)
    assert_mean_is(estimates, regularised_q(env, entropy))


@pytest.mark.parametrize("ending", [0.0, 0.5])
def test_estq_of_a_unit_reward_is_10_where_the_printed_algorithm_gives_9_49(ending):
    env = random_env(0, ending=ending)
    estimates = model_estimates(500, env, 40, np.ones(9), gamma=0.9)
    assert_mean_is(np.mean(estimates, axis=(1, 2)), 10)


@pytest.mark.parametrize(("max_steps", "entropy"), [(None, 0.0), (2, 2.0)])
def test_the_table_critic_absorbs_at_terminations_and_bootstraps_at_truncations(max_steps, entropy):
    env, estimates = random_env(0, max_steps=max_steps), []
    policy, reward = policy_of(env, PROBS), reward_of(env, REWARDS)
    for seed in range(16):
        problem = problem_of(env, GAMMA, seed)
        play = [env], problem, TableCritic(problem), 300, 2
        estimates.append(list(estimates_from_play(*play, policy, reward, entropy))[-1])
    assert_mean_is([x.q_values.numpy() for x in estimates], regularised_q(env, entropy))
    # d(s) leaves out the absorbing state's share, as a model's does.
    states = true_occupancy(env, PROBS, GAMMA, max_steps)[:-1].reshape(4, 2).sum(1)
    assert_mean_is([x.weights.numpy() for x in estimates], states)


def test_the_table_critic_takes_an_untried_pair_to_stay_where_it_is():
    env, left = random_env(0, ending=0), np.eye(2)[[0, 0, 0, 0]]
    problem, policy = problem_of(env, GAMMA), policy_of(env, left)
    play = [env], problem, TableCritic(problem), 100, 1
    (values,) = estimates_from_play(*play, policy, reward_of(env, REWARDS))
    q_values = values.q_values.numpy()
    np.testing.assert_allclose(q_values[:, 1], REWARDS[1::2] + GAMMA * q_values[:, 0], atol=1e-6)


def test_lambda_returns_mix_the_returns_of_every_length():
    one_step, predicted = np.random.default_rng(0).normal(size=(2, 1, 4))
    ended = np.array([[False, False, True, False]])
    errors = (one_step - predicted)[0]
    expected = [errors[t:3] @ 0.6 ** np.arange(3 - t) for t in range(3)] + [errors[3]]
    np.testing.assert_allclose(
        lambda_returns(one_step, predicted, ended, 0.6), predicted + expected
    )


@pytest.mark.parametrize(("horizon", "steps"), [(2.0, 2), (100.0, 5)])
def test_the_network_critic_sums_a_unit_reward_over_the_shorter_of_its_horizons(horizon, steps):
    env = gym.wrappers.FlattenObservation(random_env(0, ending=0))
    problem = problem_of(env, GAMMA)
    policy, reward = NetworkPolicy(problem.spaces), NetworkReward(problem.spaces)
    reward.network.head.bias.data.fill_(1)
    fit = {"fit_steps": 8, "fit_rate": 0.01, "half_life": 10, "batch": 32}
    options = Critic(horizon=horizon, trace=0.9, replayed=0, endings=0, huber=1.0, **fit)
    with seeded_torch(0):
        critic = NetworkCritic(problem, options, MLP(problem.spaces, normalize=True), None)
    *_, values = estimates_from_play([env], problem, critic, 32, 30, policy, reward)
    np.testing.assert_allclose(values.q_values, steps, rtol=0.03)


def linear_map(table):
    layer = torch.nn.Linear(4, 2, bias=False)
    layer.weight.data.copy_(torch.from_numpy(table.T))
    return layer


@pytest.mark.slow
@pytest.mark.parametrize(("trace", "entropy"), [(0.0, 0.0), (0.9, 2.0)])
def test_the_network_critic_absorbs_at_terminations_and_bootstraps_at_truncations(trace, entropy):
    envs = [gym.wrappers.FlattenObservation(random_env(0, max_steps=3)) for _ in range(8)]
    problem = problem_of(envs[0], GAMMA)
    size = 0.25  # Errors then stay where the Huber loss is quadratic, and so unbiased.
    policy = NetworkPolicy(problem.spaces, network=linear_map(np.log(PROBS)))
    reward = NetworkReward(problem.spaces, network=linear_map(np.zeros((4, 2))))
    reward.network.network = linear_map(size * REWARDS[:-1].reshape(4, 2))
    reward.absorbing.data.fill_(size * REWARDS[-1])
    fit = {"fit_steps": 8, "fit_rate": 2e-3, "half_life": np.inf, "batch": 256}
    with seeded_torch(0):
        network, tables = MLP(problem.spaces, normalize=True), []
    critic = NetworkCritic(
        problem,
        Critic(horizon=np.inf, trace=trace, replayed=0, endings=0, huber=1.0, **fit),
        network,
        None,
    )
    for values in estimates_from_play(
        envs, problem, critic, 256, 340, policy, reward, size * entropy
    ):
        states = values.inputs.argmax(1)
        tables.append([values.q_values[states == state].mean(0).numpy() for state in range(4)])
    # Successive estimates are correlated, so the standard error comes from blocks of them.
    blocks = np.reshape(tables[40:], (15, 20, 4, 2)).mean(1) / size
    error = np.sqrt(blocks.var(0, ddof=1).mean() / 15)  # Pooled, as 15 blocks are few.
    np.testing.assert_allclose(
        blocks.mean(0), regularised_q(random_env(0), entropy), atol=5 * error
    )
    assert error < 0.02


@pytest.mark.parametrize("check", [True, False])
def test_the_table_critic_counts_the_experts_steps_if_they_come_from_here(check):
    env = gym.make("FrozenLake-v1", is_slippery=False)
    route = [([0, 4, 8, 9, 10, 14], [1, 1, 2, 2, 1, 2])]
    demos = torchgail.load_demonstrations(route, env, check=check)
    counts = torchgail.TRPOTrainer(env, demos, q="critic").dynamics.critic.counts
    assert counts.tolist() == [1] * 6 * check
