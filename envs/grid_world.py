"""GridWorld: find the shortest way to a goal on a slippery grid."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import grid_maps
from .arguments import checked_fraction, checked_integer
from .table_env import Outcomes, TableEnv

_TIME_LIMIT_IN_CROSSINGS = 4
_PICTURE_SIDE = 480  # In pixels, unless the map has more cells than that.
_AGENT = b"@"
_COLOURS = {
    grid_maps.FREE: (240, 240, 235),
    grid_maps.START: (205, 220, 240),
    grid_maps.GOAL: (60, 170, 90),
    grid_maps.HOLE: (200, 70, 60),
    grid_maps.WALL: (60, 60, 65),
    _AGENT: (30, 90, 200),
}


class GridWorld(TableEnv):
    """A grid with state row * columns + column, and actions 0 left, 1 down, 2 right, 3 up.

    Each step pays -1. Goals and holes end the episode, and the step into a hole pays
    -(max_steps + 1), less than any episode that avoids holes. `max_steps`, where episodes are
    truncated, allows four crossings of the map at the speed that `slip` leaves.

    Args:
        size: The side of a square map that starts top left and has its goal bottom right.
        slip: The probability of moving at a right angle to the action, either way equally.
        walls: The fraction of cells that are random walls. They never cut off the goal.
        map_seed: Chooses the random walls.
        layout: Rows of S (start), G (goal), H (hole), F (free) and # (wall), used in place of
            `size`. It may have several starts and goals.
        random_start: Start on any free cell that can reach a goal, not just on S.
        render_mode: "ansi" for `render` to return the map as text, with the agent as @, or
            "rgb_array" for a picture.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(
        self,
        size: int = 9,
        slip: float = 0.1,
        walls: float = 0.0,
        map_seed: int = 0,
        layout: Sequence[str] | None = None,
        random_start: bool = False,
        render_mode: str | None = None,
    ) -> None:
        size = checked_integer("size", size, 2)
        slip = checked_fraction("slip", slip)
        walls = checked_fraction("walls", walls)
        map_seed = checked_integer("map_seed", map_seed, 0)
        if random_start not in (True, False):
            raise ValueError(f"random_start={random_start!r} is not valid. Use True or False.")
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise ValueError(
                f"render_mode={render_mode!r} is not valid. Use 'ansi', 'rgb_array' or None."
            )
        if layout is not None and walls:
            raise ValueError(f"walls={walls} cannot be added to a layout. Draw them in it with #.")

        self.render_mode = render_mode
        self.desc = (
            grid_maps.random_map(size, walls, map_seed)
            if layout is None
            else grid_maps.parse_map(layout)
        )
        targets = grid_maps.move_targets(self.desc)
        distances = grid_maps.goal_distances(self.desc, targets)
        starts = _start_cells(self.desc, distances > 0, random_start)
        crossing = max(sum(self.desc.shape), int(distances.max()))  # a maze is longer than wide
        max_steps = round(_TIME_LIMIT_IN_CROSSINGS * crossing / (1 - slip))
        outcomes = _grid_outcomes(self.desc, targets, slip, hole_reward=-(max_steps + 1.0))
        super().__init__(outcomes, starts / starts.sum(), max_steps)

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        letters = self.desc.copy()
        if self.state is not None:
            letters.flat[self.state] = _AGENT
        if self.render_mode == "ansi":
            return "".join(f"{row.tobytes().decode()}\n" for row in letters)
        colours = np.zeros((*letters.shape, 3), np.uint8)
        for letter, colour in _COLOURS.items():
            colours[letters == letter] = colour
        side = max(1, _PICTURE_SIDE // max(letters.shape))
        picture = colours.repeat(side, 0).repeat(side, 1)
        if side > 4:
            picture[::side] = picture[:, ::side] = 200
        return picture


def _start_cells(
    desc: NDArray[np.bytes_], reaches_goal: NDArray[np.bool_], random_start: bool
) -> NDArray[np.bool_]:
    starts = reaches_goal if random_start else desc.ravel() == grid_maps.START
    if not starts.any():
        raise ValueError("layout has nowhere to start. Mark S on a cell with a way to G.")
    if (stranded := np.flatnonzero(starts & ~reaches_goal)).size:
        row, column = divmod(int(stranded[0]), desc.shape[1])
        raise ValueError(
            f"layout has no way from the start at row {row}, column {column} to a goal. "
            "Remove a wall or hole between them."
        )
    return starts


def _grid_outcomes(
    desc: NDArray[np.bytes_], targets: NDArray[np.int64], slip: float, hole_reward: float
) -> Outcomes:
    actions = len(grid_maps.MOVES)
    moves = (np.arange(actions)[:, None] + grid_maps.TURNS) % actions
    next_states = targets.take(moves, axis=1)
    rewards = np.where(desc.ravel() == grid_maps.HOLE, hole_reward, -1.0)[next_states]
    # As in FrozenLake, cells where no episode goes on loop to themselves and pay nothing.
    is_final = ~grid_maps.walkable_cells(desc)
    next_states[is_final] = np.flatnonzero(is_final)[:, None, None]
    rewards[is_final] = 0.0
    probs = np.tile(np.where(grid_maps.TURNS, slip / 2, 1 - slip), (desc.size, actions, 1))
    return Outcomes(probs, next_states, rewards, is_final[next_states])
