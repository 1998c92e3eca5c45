import gymnasium as gym
import pytest
import torch

import torchgail


@pytest.fixture
def reward():
    table = torchgail.TableReward(torchgail.Spaces.of(gym.make("FrozenLake-v1")))
    table.weight.data.copy_(torch.arange(64.0).reshape(16, 4))
    table.absorbing.data.fill_(-2)
    return table


@pytest.mark.parametrize(("action", "tail"), [(1, 0.75 * -2 / 0.25), (2, 0)])
def test_only_a_termination_pays_the_absorbing_tail(reward, action, tail):
    lake = gym.make("FrozenLake-v1", is_slippery=False, max_episode_steps=2)
    env = torchgail.LearnedReward(lake, reward, gamma=0.75)
    env.reset(seed=0)
    assert env.step(2)[1] == 2  # From state 0 to state 1, which has a hole below it.
    _, paid, terminated, truncated, info = env.step(action)
    assert (paid, terminated, truncated) == (4 + action + tail, bool(tail), True)
    assert info["true_reward"] == 0


def test_an_ending_is_paid_by_the_state_that_it_was_reached_from(reward):
    reward.weight.data[1, 1], reward.ending_doubt[1] = -5, 1
    env = torchgail.LearnedReward(gym.make("FrozenLake-v1", is_slippery=False), reward, gamma=0.75)
    env.reset(seed=0)
    env.step(2)
    assert env.step(1)[1] == -5 / 0.25


def test_a_reward_for_other_spaces_is_refused(reward):
    with pytest.raises(torchgail.InputError, match="The reward is for"):
        torchgail.LearnedReward(gym.make("CartPole-v1"), reward, gamma=0.9)
