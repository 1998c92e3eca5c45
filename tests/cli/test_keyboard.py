"""`expert=keyboard`, with posted key events and no screen."""

import gymnasium as gym
import numpy as np
import pygame
import pytest

from torchgail import load_demonstrations
from torchgail.cli.main import main
from torchgail.demos import keyboard

QUIT = "quit"


@pytest.fixture
def sit(tmp_path, monkeypatch):
    """Run a sitting. Each entry of `script` is the keys held during one frame."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(keyboard, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(keyboard, "TURN_FPS", 1000)
    real_flip = pygame.display.flip

    def run(script, *arguments):
        frames, held = iter([*script, "", QUIT]), set()

        def flip():
            if isinstance(frame := next(frames, ""), BaseException):
                raise frame
            if frame == QUIT:
                pygame.event.post(pygame.event.Event(pygame.QUIT))
                return
            now = set(map(pygame.key.key_code, frame.split()))
            for key in held ^ now:
                pygame.event.post(
                    pygame.event.Event(pygame.KEYDOWN if key in now else pygame.KEYUP, key=key)
                )
            held.symmetric_difference_update(held ^ now)
            real_flip()

        monkeypatch.setattr(pygame.display, "flip", flip)
        return main(["record", "expert=keyboard", "fps=1000", *arguments])

    return run


GRID = ("env=gridworld", "env.kwargs.size=2", "env.kwargs.slip=0")


def held_in(env_id="torchgail/GridWorld-v0", **kwargs):
    return load_demonstrations("demos.npz", gym.make(env_id, **kwargs))


def test_a_later_sitting_adds_to_the_set_and_closing_keeps_the_episode_under_way(sit):
    assert sit(["right", "right", "right space", "right", "down", "", "", "up", "up"], *GRID) == 0
    assert sit(["down", "right"], *GRID) == 0
    demos = held_in(size=2, slip=0)
    assert [x.actions.tolist() for x in demos] == [[2, 1], [3], [1, 2]]
    assert demos.observations.tolist() == [0, 1, 0, 0, 2]
    assert demos.terminations.tolist() == [0, 1, 0, 0, 1]
    assert (demos.mean_return, demos.horizon) == (-2, None)


def test_a_crash_loses_nothing(sit):
    with pytest.raises(MemoryError):
        sit(["right", "down", "", "down", "", "", MemoryError()], *GRID)
    assert [x.actions.tolist() for x in held_in(size=2, slip=0)] == [[2, 1], [1]]


def test_episodes_start_differently_within_and_across_sittings(sit):
    for _ in range(2):
        sit(["left"] * 60, "env=cartpole", "episodes=2")
    demos = held_in("CartPole-v1")
    assert len({x.observations[0, 0] for x in demos}) == demos.terminations.sum() == 4
    assert not demos.actions.any()


def test_a_game_with_an_idle_action_runs_by_itself(sit):
    sit(["", "a", "a", "", "a d"], "env=mountaincar", "keys={a:0,none:1,a+d:2}")
    actions = held_in("MountainCar-v0").actions.tolist()
    assert actions[actions.index(0) :][:5] == [0, 0, 1, 2, 1]


@pytest.mark.parametrize(
    "name", ["acrobot", "blackjack", "cliffwalking", "frozenlake", "lunarlander", "taxi"]
)
def test_every_environment_that_draws_has_keys(sit, name):
    assert sit(["right", "", "s"], f"env={name}") == 0
    assert len(np.load("demos.npz")["actions"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["env=cartpole"], "recorded in torchgail/GridWorld-v0"),
        ([*GRID, "out=notes.csv"], "not a set of episodes"),
        ([*GRID, "keys={nokey:0}"], "no key 'nokey'"),
        ([*GRID, "keys={a:7}"], "7 is not in"),
        (["env=garnet", "out=other.npz"], "render_mode"),
    ],
)
def test_a_refused_sitting_touches_nothing(sit, tmp_path, capsys, arguments, cause):
    sit(["right", "down"], *GRID)
    (tmp_path / "notes.csv").write_text("obs,action\n0,1\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert sit(["right", "down"], *arguments) == 1
    assert cause in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
