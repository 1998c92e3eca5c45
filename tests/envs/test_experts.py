from functools import cache
from itertools import product

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text.blackjack import deck

from torchgail.envs import scripted_expert


def episode_return(env, expert, seed):
    observation, _ = env.reset(seed=seed)
    total, ended = 0.0, False
    while not ended:
        observation, reward, terminated, truncated, _ = env.step(expert(observation))
        total, ended = total + reward, terminated or truncated
    return total


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("env_id", "episodes", "least"),
    [
        ("CartPole-v0", 5, 200),
        ("CartPole-v1", 10, 500),
        ("Acrobot-v1", 40, -82),
        ("MountainCar-v0", 40, -102),
        ("LunarLander-v3", 15, 265),
        ("Blackjack-v1", 3000, -0.1),
    ],
)
def test_experts_reach_their_returns(env_id, episodes, least):
    env, expert = gym.make(env_id), scripted_expert(env_id)
    assert np.mean([episode_return(env, expert, seed) for seed in range(episodes)]) >= least


def add_card(total, usable_ace, card):
    hard_total = total - 10 * usable_ace + card
    usable_ace = (usable_ace or card == 1) and hard_total <= 11
    return hard_total + 10 * usable_ace, usable_ace


@cache
def stick_value(total, dealer_total, dealer_ace):
    if dealer_total >= 17:
        return 1 if dealer_total > 21 else np.sign(total - dealer_total)
    return np.mean([stick_value(total, *add_card(dealer_total, dealer_ace, card)) for card in deck])


@cache
def action_values(total, usable_ace, dealer_card):
    if total > 21:
        return -1, -1
    hits = [max(action_values(*add_card(total, usable_ace, card), dealer_card)) for card in deck]
    return stick_value(total, *add_card(0, False, dealer_card)), np.mean(hits)


def test_blackjack_expert_agrees_with_dynamic_programming():
    expert = scripted_expert("Blackjack-v1")
    hands = [*product(range(4, 22), [False]), *product(range(12, 22), [True])]
    for (total, usable_ace), dealer_card in product(hands, range(1, 11)):
        best = np.argmax(action_values(total, usable_ace, dealer_card))
        assert expert((total, dealer_card, int(usable_ace))) == best


def test_other_environments_have_no_expert():
    assert scripted_expert("FrozenLake-v1") is None
