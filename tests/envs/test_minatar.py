"""MinAtar's games, as the ids under torchgail/ make them."""

import sys

import gymnasium as gym
import numpy as np
import pytest

from tests.parts import assert_same_weights, tiny_trainer
from torchgail import InputError, record_demonstrations
from torchgail.environments import make_env

BREAKOUT = "torchgail/MinAtarBreakout-v0"


@pytest.mark.parametrize("game", ["Breakout", "SpaceInvaders"])
def test_a_game_has_the_spaces_and_the_moves_of_minatars_own(game):
    minatar_gym = pytest.importorskip("minatar.gym")
    if f"MinAtar/{game}-v1" not in gym.registry:
        minatar_gym.register_envs()
    ours, theirs = gym.make(f"torchgail/MinAtar{game}-v0"), gym.make(f"MinAtar/{game}-v1")
    assert (ours.observation_space, ours.action_space) == (
        theirs.observation_space,
        theirs.action_space,
    )
    game = theirs.unwrapped.game
    game.random = game.env.random = np.random.RandomState(np.random.PCG64(3))
    np.testing.assert_equal(ours.reset(seed=3), theirs.reset())
    for action in [1, 2, 0, 2, 1]:
        np.testing.assert_equal(ours.step(action), theirs.step(action))


def test_a_run_on_minatar_resumes_exactly(tmp_path):
    pytest.importorskip("minatar")
    demos = record_demonstrations(lambda _: 1, BREAKOUT, episodes=5)
    first, second = (tiny_trainer(BREAKOUT, demos) for _ in "ab")
    first.train(3).save_checkpoint(tmp_path / "checkpoint.pt")
    second.load_checkpoint(tmp_path / "checkpoint.pt")
    assert_same_weights(first.train(3), second.train(3))


def test_without_minatar_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "minatar.gym", None)
    with pytest.raises(InputError, match=r"torchgail\[minatar\]"):
        make_env(BREAKOUT)
