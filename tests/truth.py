"""Small random MDPs and their true quantities, by dense algebra that shares no code with ours."""

import numpy as np
from hypothesis import strategies as st

from torchgail.envs import Outcomes, TableEnv

SEEDS = st.integers(0, 2**31)


def random_env(seed, states=4, actions=2, ending=0.15, max_steps=None):
    """Make an MDP with repeated next states, impossible outcomes and terminations."""
    rng, shape = np.random.default_rng(seed), (states, actions, 4)
    probs = rng.uniform(0.2, 1, shape)
    probs[..., 1] = 0
    outcomes = Outcomes(
        probs=probs / probs.sum(-1, keepdims=True),
        next_states=rng.integers(states, size=shape),
        rewards=rng.normal(size=shape),
        terminated=rng.random(shape) < ending,
    )
    return TableEnv(outcomes, rng.dirichlet(np.full(states, 5.0)), max_steps)


def random_probs(seed, states=4, actions=2):
    return np.random.default_rng([seed, 1]).dirichlet(np.full(actions, 3.0), states)


def random_rewards(seed, states=4, actions=2):
    """Return a reward for each pair, and then the absorbing state's."""
    return np.random.default_rng([seed, 2]).normal(size=states * actions + 1)


def dense_transitions(env):
    """Return P(s'|s, a), shape [S, A, S + 1], with the absorbing state last."""
    probs, next_states, _, terminated = env.outcomes
    dense = np.zeros((*probs.shape[:2], len(probs) + 1))
    for outcome in np.ndindex(probs.shape):
        dense[*outcome[:2], -1 if terminated[outcome] else next_states[outcome]] += probs[outcome]
    return dense


def pair_flow(env, probs):
    """Return the chance that one pair follows another, with the absorbing state last."""
    dense = dense_transitions(env).reshape(probs.size, -1)
    flow = np.eye(probs.size + 1)
    flow[:-1, :-1] = (dense[:, :-1, None] * probs).reshape(probs.size, -1)
    flow[:-1, -1] = dense[:, -1]
    return flow


def true_q(env, probs, rewards, gamma):
    values = np.linalg.solve(np.eye(len(rewards)) - gamma * pair_flow(env, probs), rewards)
    return values[:-1].reshape(probs.shape)


def true_occupancy(env, probs, gamma, horizon=None):
    """Return ν over pairs. Episodes still running at `horizon` lose their tail."""
    flow = pair_flow(env, probs)
    law = np.append(env.initial_state_distrib[:, None] * probs, 0)
    if horizon is None:
        return (1 - gamma) * np.linalg.solve(np.eye(len(law)) - gamma * flow.T, law)
    total = np.zeros_like(law)
    for _ in range(horizon):
        total, law = total + law, gamma * law @ flow
    total[-1] += law[-1] / (1 - gamma)
    return total / total.sum()


def assert_mean_is(samples, truth):
    """Require the mean along the first axis to be within five standard errors of `truth`."""
    samples = np.asarray(samples)
    standard_error = samples.std(0, ddof=1) / np.sqrt(len(samples))
    np.testing.assert_array_less(np.abs(samples.mean(0) - truth), 5 * standard_error + 1e-6)
