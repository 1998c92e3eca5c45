"""Recording a person's play, in Gymnasium's own window."""

import os
import time
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from torchgail.demos.demonstrations import Demonstrations
from torchgail.demos.recording import Recorder
from torchgail.environments import Env, is_a
from torchgail.errors import InputError, import_extra
from torchgail.spaces import Spaces, env_name

NO_KEY = "none"  # With an action for this, the game runs by itself. Otherwise it waits for a key.
TURN_FPS = 60  # Quick enough to see every tap.
PAUSE_SECONDS = 0.5  # Between episodes that run by themselves.

_GRID = {"left": 0, "down": 1, "right": 2, "up": 3}
_PUSH = {"left": 0, NO_KEY: 1, "right": 2}
# By the name of the environment's class, or of one that it derives from.
_USUAL_KEYS = {
    "AcrobotEnv": _PUSH,
    "BlackjackEnv": {"s": 0, "h": 1},
    "CartPoleEnv": {"left": 0, "right": 1},
    "CliffWalkingEnv": {"up": 0, "right": 1, "down": 2, "left": 3},
    "FrozenLakeEnv": _GRID,
    "GridWorld": _GRID,
    "LunarLander": {NO_KEY: 0, "left": 1, "up": 2, "right": 3},
    "MiniGridEnv": {"left": 0, "right": 1, "up": 2, "p": 3, "d": 4, "space": 5, "return": 6},
    "MountainCarEnv": _PUSH,
    "TaxiEnv": {"down": 0, "up": 1, "right": 2, "left": 3, "p": 4, "d": 5},
}

Keys = dict[tuple[int, ...], Any]


class _Forgiving(gym.Wrapper[Any, Any, Any, Any]):
    """Takes no step for a masked action, or for keys that mean nothing together."""

    env: Recorder

    def step(self, action: Any) -> Any:
        is_meant = action is not None and self.env.allows(action)
        return self.env.step(action) if is_meant else (0, 0.0, False, False, {})


def play_by_keyboard(
    env: Env,
    keep: Callable[[Demonstrations], object],
    *,
    keys: Mapping[Any, Any] | None = None,
    fps: int | None = None,
    episodes: int | None = None,
    seed: int = 0,
) -> None:
    """Hand `keep` each episode as it ends, and the one under way when the window closes.

    Args:
        keys: The action of each key, by pygame's names, such as {"left": 0, "up+left": 3}.
        episodes: Close the window after this many.
    """
    pygame = _window_library(env)
    from gymnasium.utils.play import play

    takes_turns = Spaces.of(env).num_states > 0 or is_a(env, "MiniGridEnv")
    usual = next((named for kind, named in _USUAL_KEYS.items() if is_a(env, kind)), None)
    bindings = _bindings(pygame, env, keys or usual, takes_turns)
    print(_legend(pygame, bindings), flush=True)
    idle = bindings.pop((), None)
    recorder, kept, has_played = Recorder(env), 0, False

    def after_step(*step: Any) -> None:
        nonlocal kept, has_played
        has_played |= step[2] is not idle and bool(recorder.steps)
        if recorder.has_ended:
            kept, has_played = kept + 1, False
            keep(recorder.episode())
            if kept == episodes:
                pygame.event.post(pygame.event.Event(pygame.QUIT))
            time.sleep(PAUSE_SECONDS * (not takes_turns))
        if is_paced:  # Let go of the keys before any later press, so that each is one move.
            releases = [
                pygame.event.Event(pygame.KEYUP, key=key) for held in bindings for key in held
            ]
            for event in releases + pygame.event.get([pygame.KEYDOWN, pygame.KEYUP]):
                pygame.event.post(event)

    is_paced = takes_turns and idle is None
    fps = TURN_FPS if is_paced else fps or round(env.metadata.get("render_fps") or 30)
    env.reset(seed=seed)  # `play` would give its own seed to every episode.
    try:
        play(
            _Forgiving(recorder),
            fps=fps,
            callback=after_step,
            keys_to_action=bindings,
            noop=idle,
            wait_on_player=idle is None,
        )
    finally:
        if has_played and not recorder.has_ended:
            keep(recorder.episode())


def _window_library(env: Env) -> Any:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    pygame = import_extra("pygame", "play", "Recording from the keyboard")
    if env.render_mode != "rgb_array":
        raise InputError(
            f"{env_name(env)} draws no pictures to play from. Give it render_mode='rgb_array'."
        )
    pygame.display.init()
    if (
        pygame.display.get_driver() in ("dummy", "offscreen")
        and "SDL_VIDEODRIVER" not in os.environ
    ):
        raise InputError("There is no screen to play on. Record on a machine with a display.")
    return pygame


def _bindings(pygame: Any, env: Env, named: Mapping[Any, Any] | None, takes_turns: bool) -> Keys:
    """Map the keys held together to an action: as named, as the environment says, or by digit."""
    space, bindings = Spaces.of(env).actions, Keys()
    first_ten = (
        [] if space.is_factored else space.for_env(space.raw(np.arange(min(10, space.width))))
    )
    if named is None and env.has_wrapper_attr("get_keys_to_action"):
        for held, action in env.get_wrapper_attr("get_keys_to_action")().items():
            codes = [held] if isinstance(held, int) else held
            bindings[tuple(sorted(ord(x) if isinstance(x, str) else x for x in codes))] = action
        if first_ten and not takes_turns:
            bindings.setdefault((), first_ten[0])
    else:
        digits = {str(k): x for k, x in enumerate(first_ten)}
        for name, action in (named or digits).items():
            try:
                held = () if name == NO_KEY else map(pygame.key.key_code, str(name).split("+"))
                bindings[tuple(sorted(held))] = action
            except ValueError:
                raise InputError(
                    f"There is no key {name!r}. Use names such as left, space, a or {NO_KEY}."
                ) from None
    if not bindings:
        raise InputError(f"There are no keys for {env.action_space}. Name them with keys=.")
    if wrong := [x for x in bindings.values() if not space.contains(np.asarray(x))]:
        raise InputError(f"{wrong[0]!r} is not in {env.action_space}. Give each key an action.")
    return {held: space.for_env(action)[0] for held, action in bindings.items()}


def _legend(pygame: Any, bindings: Keys) -> str:
    keys = (
        f"{'+'.join(map(pygame.key.name, held)) or 'no key'} = {action}"
        for held, action in bindings.items()
    )
    pace = "" if () in bindings else " The game moves only while a key is down."
    return f"Actions: {', '.join(keys)}.{pace} Escape ends the sitting."
