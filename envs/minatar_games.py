"""MinAtar's games, made repeatable. The package is under the GPL, and is imported only on use."""

from typing import Any

import gymnasium as gym
import numpy as np


def make_game(game: str, **options: Any) -> gym.Env[Any, Any]:
    """Make a game with the actions of MinAtar's `-v1` ids. `options` are MinAtar's own."""
    try:
        from minatar.gym import BaseEnv
    except ImportError as error:
        raise gym.error.DependencyNotInstalled(
            "MinAtar is not installed. Run `pip install 'torchgail[minatar]'`."
        ) from error
    return Repeatable(BaseEnv(game, use_minimal_action_set=True, **options))


class Repeatable(gym.Wrapper[Any, Any, Any, Any]):
    """Makes an episode depend on `np_random` alone, as resuming needs.

    MinAtar keeps a generator of its own, and lets an episode's last action stick into the next.
    """

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        core: Any = self.unwrapped
        gym.Env.reset(core, seed=seed)
        game = core.game
        game.random = game.env.random = np.random.RandomState(core.np_random.bit_generator)
        game.last_action = 0
        return self.env.reset(options=options)
