"""Finite environments, batched classic control, MinAtar's games and scripted experts.

Importing this package registers the ids under `torchgail/`. It happens on every
`import torchgail`, so nothing here may load numba, scipy or torch at import time.
"""

import gymnasium as gym

from .batched import BatchedEnv
from .batching import load_batched_kernels, make_batched
from .compiling import compiled
from .experts import scripted_expert
from .garnet import Garnet
from .grid_world import GridWorld
from .table_env import Outcomes, TableEnv

__all__ = [
    "BatchedEnv",
    "Garnet",
    "GridWorld",
    "Outcomes",
    "TableEnv",
    "compiled",
    "load_batched_kernels",
    "make_batched",
    "scripted_expert",
]

# GridWorld's time limit depends on its map, so it truncates episodes itself.
gym.register("torchgail/GridWorld-v0", entry_point=f"{__name__}:GridWorld")
gym.register("torchgail/Garnet-v0", entry_point=f"{__name__}:Garnet", max_episode_steps=100)
for name, game in (("Breakout", "breakout"), ("SpaceInvaders", "space_invaders")):
    gym.register(
        f"torchgail/MinAtar{name}-v0",
        entry_point=f"{__name__}.minatar_games:make_game",
        max_episode_steps=1000,
        kwargs={"game": game},
    )
