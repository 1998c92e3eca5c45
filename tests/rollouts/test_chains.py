"""The restart chains and the demonstrations estimate the discounted occupancy."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

from tests.parts import SpaceEnv, builtin_demos, env_chain, pair_vector, policy_of, problem_of
from tests.truth import assert_mean_is, random_env, random_probs, true_occupancy
from torchgail import InputError, NetworkPolicy, Sampling, record_demonstrations
from torchgail.finite.chain import ExactOccupancy, ModelChain
from torchgail.finite.reading import read_model
from torchgail.rollouts.demo_steps import DemoSteps
from torchgail.rollouts.replay import Replay
from torchgail.rollouts.transitions import ENDING_STEPS, SEGMENT, Transitions

GAMMA = 0.8
PROBS = random_probs(0)


def model_chain(steps, horizon=None, kind=ModelChain):
    env, sampling = random_env(0), Sampling(steps=steps, reward_batch=steps)
    return kind(problem_of(env, GAMMA), read_model(env), sampling, PROBS, horizon)


@pytest.mark.parametrize("horizon", [None, 1, 3])
def test_the_model_chain_visits_pairs_as_the_occupancy_says(horizon):
    chain = model_chain(20_000, horizon)
    batches = [pair_vector(chain.sample()) for _ in range(40)]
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
    truth = true_occupancy(env, PROBS, GAMMA)
    assert_mean_is(
        [chain.state_visits().weights for _ in range(40)], truth[:-1].reshape(4, 2).sum(1)
    )
    assert_mean_is([pair_vector(chain.sample()) for _ in range(40)], truth)


@pytest.mark.parametrize(("horizon", "max_steps"), [(None, None), (3, None), (None, 3)])
def test_the_environment_chain_visits_pairs_as_the_occupancy_says(horizon, max_steps):
    envs = [random_env(0, max_steps=max_steps) for _ in range(4)]
    problem, batches = problem_of(envs[0], GAMMA), []
    chain, replay = (
        env_chain(envs, problem, horizon),
        Replay(problem, Sampling(steps=500, chains=4, memory=1)),
    )
    for _ in range(30):
        replay.add(chain.play(policy_of(envs[0], PROBS), 500))
        batches.append(pair_vector(replay.sample()))
    assert_mean_is(batches, true_occupancy(envs[0], PROBS, GAMMA, horizon or max_steps))


def test_environment_chains_carry_on_across_rollouts_and_never_count_a_reset():
    envs = [gym.make("CartPole-v1") for _ in range(3)]
    problem, physics = problem_of(envs[0], 0.97), gym.make("CartPole-v1").unwrapped
    chain = env_chain(envs, problem)
    rollouts = [chain.play(NetworkPolicy(problem.spaces), 6)[:5] for _ in range(60)]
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
    chain = env_chain([env], problem_of(env))
    rollout = chain.play(policy_of(env, PROBS), 50)
    assert rollout.ended.all()
    assert not rollout.terminated.any()


def test_exploration_replaces_that_share_of_actions_by_random_ones():
    env, always_first = random_env(0), np.eye(2)[[0] * 4]
    rollout = env_chain([env], problem_of(env)).play(policy_of(env, always_first), 4000, 0.3)
    assert_mean_is(rollout.actions, 0.15)


def test_without_restarts_only_the_end_of_an_episode_ends_a_chain():
    env = random_env(0, ending=0, max_steps=20)
    rollout = env_chain([env], problem_of(env), restarts=False).play(None, 60)
    assert np.flatnonzero(rollout.ended).tolist() == [19, 39, 59]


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
        env_chain([env], problem).play(NetworkPolicy(problem.spaces), 4)


def demo_steps(env, demos, gamma=GAMMA, **options):
    return DemoSteps(problem_of(env, gamma), demos, Sampling(reward_batch=16, **options))


def test_demonstrations_estimate_the_same_occupancy_as_a_chain_with_their_horizon():
    env, sets = random_env(0, max_steps=3), []
    for seed in range(20):
        demos = record_demonstrations(policy_of(env, PROBS), env, episodes=50, seed=seed)
        sets.append(pair_vector(demo_steps(env, demos).sample()))
    assert_mean_is(sets, true_occupancy(env, PROBS, GAMMA, horizon=3))


CAR, CAR_DEMOS = gym.make("MountainCar-v0"), builtin_demos("MountainCar-v0", episodes=3)


@pytest.mark.parametrize("restarts", [True, False])
def test_batches_of_demonstrations_average_to_the_whole_set(restarts):
    lengths, positions = CAR_DEMOS.episode_lengths, CAR_DEMOS.observations[:, 0]
    times = np.concatenate([np.arange(length) for length in lengths])
    weights, tails = 0.99**times, 100 * 0.99**lengths
    if not restarts:
        weights, tails = np.ones(len(times)), np.full(3, ENDING_STEPS)
    goals = CAR_DEMOS.next_observations[CAR_DEMOS.last_rows, 0]
    truth = np.array([weights @ positions, tails @ goals]) / (weights.sum() + tails.sum())
    source = demo_steps(CAR, CAR_DEMOS, 0.99, restarts=restarts)
    means = [
        (x.weights[:, 0] @ x.observations[:, 0], x.end_weights @ x.next_observations[:, 0])
        for x in (source.sample() for _ in range(300))
    ]
    assert_mean_is(means, truth)


@pytest.mark.parametrize("subsample", [1, 2])
@pytest.mark.parametrize("has_next", [True, False])
def test_the_critic_gets_only_steps_that_the_expert_really_took(has_next, subsample):
    demos = CAR_DEMOS if has_next else replace(CAR_DEMOS, next_observations=None)
    source = demo_steps(CAR, demos.subsample(subsample), 0.99, restarts=False)
    assert source.end_share == pytest.approx(
        demo_steps(CAR, CAR_DEMOS, 0.99, restarts=False).end_share
    )
    steps, physics = source.segments(40), CAR.unwrapped
    for row, action in enumerate(steps.actions):
        physics.state = steps.inputs[row]
        reached, _, terminated, _, _ = physics.step(action)
        assert terminated == steps.terminated[row]
        if has_next or not terminated:
            np.testing.assert_allclose(steps.next_inputs[row], reached, atol=1e-6)
        if not steps.ended[row]:
            np.testing.assert_allclose(steps.inputs[row + 1], reached, atol=1e-6)
    assert (~steps.ended).any() == (subsample == 1)


def numbered(first, count, chains=2):
    """Make steps whose input is their number, of which every tenth terminates."""
    numbers = np.arange(first, first + count)
    inputs, ends = numbers[:, None].astype(np.float32), numbers % 10 == 0
    masks = [np.ones((len(ends), 2), bool)] * 2
    return Transitions(inputs, 0 * numbers, inputs + chains, ends, ends, 0.0 * numbers, *masks)


@pytest.mark.parametrize("rollouts", [2, 3, 7])
def test_the_replay_holds_its_latest_steps_and_never_joins_two_times(rollouts):
    sampling = Sampling(steps=12, chains=2, memory=3, reward_batch=400, restarts=False)
    first, replay = Replay(problem_of(CAR, 0.99), sampling), Replay(problem_of(CAR, 0.99), sampling)
    for start in range(0, 12 * rollouts, 12):
        first.add(numbered(start, 12))
    replay.load_state_dict(first.state_dict())
    np.testing.assert_array_equal(replay.held.inputs, first.held.inputs)
    replay.add(numbered(12 * rollouts, 12))
    kept, batch = np.arange(12 * rollouts + 12)[-36:], replay.sample()
    assert set(batch.observations[:400, 0].tolist()) == set(kept)
    assert replay.held.inputs[replay.endings, 0].tolist() == kept[kept % 10 == 0].tolist()
    absorbed = ENDING_STEPS * len(replay.endings)
    assert batch.end_weights.sum() == pytest.approx(absorbed / (absorbed + 36))
    steps = replay.segments(20)
    assert set(kept[-12:]) <= set(steps.inputs[: 2 * SEGMENT, 0])
    goes_on = np.flatnonzero(~steps.ended)
    np.testing.assert_array_equal(steps.inputs[goes_on + 1], steps.next_inputs[goes_on])


def test_replaying_endings_shows_them_often_and_its_weights_undo_the_bias():
    sampling = Sampling(steps=400, chains=2, memory=1, restarts=False)
    replay, steps = Replay(problem_of(CAR, 0.99), sampling), numbered(0, 400)
    ends = np.isin(np.arange(400), [3, 200, 204])
    replay.add(steps._replace(terminated=ends, ended=ends))
    segments = replay.segments(50_000, endings=50_000)
    weights = replay.importance(segments, 50_000)
    assert segments.terminated.mean() > 4 * ends.mean()
    for drawn, true in [(segments.terminated, ends), (segments.inputs[:, 0], steps.inputs)]:
        assert np.average(drawn, weights=weights) == pytest.approx(true.mean(), rel=0.03)
