"""What an ending is worth, given where it happened and how often each side ends."""

import gymnasium as gym
import numpy as np
import pytest
import torch

import torchgail
from tests.parts import builtin_demos, problem_of, randomized, tiny_trainer
from tests.truth import dense_transitions, random_env, random_probs, random_rewards
from torchgail.finite.dynamics import pair_rewards
from torchgail.finite.reading import read_model
from torchgail.finite.solving import action_values
from torchgail.rollouts.replay import Replay
from torchgail.rollouts.transitions import Transitions
from torchgail.updates.endings import EndingLevel

CAR = gym.make("MountainCar-v0")
PLACES = np.random.default_rng(0).normal(size=(40, 2)).astype(np.float32)


def endings_paid(expert_absorbed, rarity):
    """Return the rewards of a learner's four endings, which hold 4/5 of its occupancy."""
    problem, ends = problem_of(CAR, 0.99), np.arange(40) % 10 == 9
    replay = Replay(problem, torchgail.Sampling(steps=40, chains=1, memory=1, restarts=False))
    masks = [problem.spaces.actions.unmasked(40)] * 2
    replay.add(Transitions(PLACES, np.zeros(40, int), PLACES, ends, ends, np.zeros(40), *masks))
    reward, places = randomized(torchgail.NetworkReward(problem.spaces)), torch.tensor(PLACES[ends])
    EndingLevel(expert_absorbed, replay, rarity).settle(reward, None)
    return (
        x.detach().numpy()
        for x in (reward.ending(places, places)[:, 0], reward.ending_score(places))
    )


@pytest.mark.parametrize(("expert_absorbed", "level"), [(0.8, 0), (0.9, 2 * 0.1 / 1.7), (0.0, -1)])
def test_the_network_ranks_common_endings_about_a_level_set_by_their_frequency(
    expert_absorbed, level
):
    paid, scores = endings_paid(expert_absorbed, rarity=0.0)
    assert scores.std() > 0.1
    np.testing.assert_allclose(paid, level + scores - scores.mean(), atol=1e-5)


@pytest.mark.parametrize(("expert_absorbed", "level"), [(0.9, 20 * 0.1 / 1.7), (0.5, -1)])
def test_rare_endings_are_all_alike_and_bad_once_the_learner_ends_too_often(expert_absorbed, level):
    paid, _ = endings_paid(expert_absorbed, rarity=1.0)
    np.testing.assert_allclose(paid, level, atol=1e-5)


@pytest.mark.parametrize(
    ("env_id", "rarity"), [("MountainCar-v0", 1), ("CartPole-v1", 0), ("LunarLander-v3", 0)]
)
def test_endings_are_rare_where_random_play_does_not_meet_them(env_id, rarity):
    trainer = torchgail.TRPOTrainer(env_id, builtin_demos(env_id, 1), warm_start=False, prior=0)
    assert trainer.ascent.endings.rarity == rarity


def test_a_doubted_ending_pays_its_steps_reward_for_ever_if_that_is_less():
    env, probs, values, gamma = random_env(0, ending=0.4), random_probs(0), random_rewards(0), 0.8
    reward = torchgail.TableReward(torchgail.Spaces.of(env))
    steps = values[:-1].reshape(4, 2)
    reward.weight.data.copy_(torch.from_numpy(steps))
    reward.absorbing.data.fill_(0.3)
    reward.ending_doubt[:2] = 1
    endings = np.where(np.arange(4)[:, None] < 2, np.minimum(steps, 0.3), 0.3)
    moves, truth = dense_transitions(env), np.zeros((4, 2))
    for _ in range(200):
        later = moves[..., :-1] @ (probs * truth).sum(1) + moves[..., -1] * endings / (1 - gamma)
        truth = steps + gamma * later
    model = read_model(env)
    found = action_values(model, probs, pair_rewards(reward, model, gamma), gamma)
    np.testing.assert_allclose(found, truth, atol=1e-5)


@pytest.mark.parametrize(("env_id", "doubt"), [("FrozenLake8x8-v1", 1), ("Taxi-v4", 0)])
def test_a_finite_ending_is_doubted_where_the_expert_had_none_unless_endings_are_rare(
    env_id, doubt
):
    demos = builtin_demos(env_id, episodes=1)
    doubts = tiny_trainer(env_id, demos, sampling=None, gamma=None).train(1).reward.ending_doubt
    assert doubts[demos.observations[-1]] == 0
    assert doubts.median() == pytest.approx(doubt, abs=0.05)


def test_from_one_successful_episode_the_learner_does_not_jump_into_a_hole():
    env = gym.make("FrozenLake8x8-v1")
    episodes = (
        torchgail.record_demonstrations(torchgail.builtin_expert(env), env, episodes=1, seed=seed)
        for seed in range(5)
    )
    successes = [demos for demos in episodes if demos.mean_return == 1]

    def mean_return(calibrate):
        ascent = torchgail.RewardAscent(calibrate_endings=calibrate)
        trainers = (torchgail.TRPOTrainer(env, demos, ascent=ascent) for demos in successes)
        return np.mean([torchgail.evaluate(x.train(40).policy, env).mean for x in trainers])

    assert mean_return(True) > 0.6 > mean_return(False)
