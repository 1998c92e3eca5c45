"""GridWorld's maps: parsing and generating them, and the moves and distances on them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .table_env import check_table_size

START, GOAL, HOLE, FREE, WALL = b"S", b"G", b"H", b"F", b"#"
MOVES = ((0, -1), (1, 0), (0, 1), (-1, 0))  # (row, column) steps: left, down, right, up
TURNS = (-1, 0, 1)  # the quarter turns between an action and the move that it may cause


def parse_map(layout: Sequence[str]) -> NDArray[np.bytes_]:
    """Turn rows of letters into an array of shape [rows, columns]."""
    is_list = isinstance(layout, Sequence | np.ndarray) and not isinstance(layout, str)
    if not is_list or not all(isinstance(row, str) for row in layout):
        raise ValueError(f"layout={layout!r} is not valid. Use a list of rows, like ['SF', 'HG'].")
    widths = sorted({len(row) for row in layout})
    if len(widths) > 1:
        raise ValueError(f"layout has rows of lengths {widths}. Make them equally long.")
    letters = "".join(layout)
    _check_map_size(len(letters))
    if unknown := set(letters) - set((START + GOAL + HOLE + FREE + WALL).decode()):
        raise ValueError(
            f"layout has the unknown letters {sorted(unknown)}. "
            "Use S (start), G (goal), H (hole), F (free) and # (wall)."
        )
    if GOAL.decode() not in letters:
        raise ValueError("layout has no goal. Mark at least one cell G.")
    return np.frombuffer(letters.encode(), dtype="S1").reshape(len(layout), -1).copy()


def random_map(size: int, walls: float, seed: int) -> NDArray[np.bytes_]:
    """Scatter walls over a square, sparing a random path from top left to bottom right."""
    cells = size * size
    _check_map_size(cells)
    rng = np.random.default_rng(seed)
    path = rng.permutation(np.repeat([1, size], size - 1)).cumsum()
    candidates = np.delete(np.arange(cells), np.append(path, 0))
    wall_count = round(walls * cells)
    if wall_count > len(candidates):
        raise ValueError(
            f"walls={walls} asks for {wall_count} walls, but size={size} has room for "
            f"{len(candidates)} beside a path to the goal. Lower walls or raise size."
        )
    letters = np.full(cells, FREE)
    letters[rng.choice(candidates, wall_count, replace=False)] = WALL
    letters[0], letters[-1] = START, GOAL
    return letters.reshape(size, size)


def walkable_cells(desc: NDArray[np.bytes_]) -> NDArray[np.bool_]:
    """Mark the cells from which an episode goes on, shape [cells]."""
    return np.isin(desc.ravel(), [START, FREE])


def move_targets(desc: NDArray[np.bytes_]) -> NDArray[np.int64]:
    """Find where each move leads, shape [cells, moves]. Walls and edges leave it in place."""
    rows, columns = desc.shape
    cells = np.arange(desc.size, dtype=np.int64)[:, None]
    row_steps, column_steps = np.transpose(MOVES)
    row = (cells // columns + row_steps).clip(0, rows - 1)
    column = (cells % columns + column_steps).clip(0, columns - 1)
    return np.where(desc[row, column] == WALL, cells, row * columns + column)


def goal_distances(desc: NDArray[np.bytes_], targets: NDArray[np.int64]) -> NDArray[np.int64]:
    """Count the fewest moves from each cell to a goal, shape [cells]; -1 where there is no way."""
    distances = np.full(desc.size, -1, dtype=np.int64)
    unvisited = walkable_cells(desc)
    frontier = np.flatnonzero(desc == GOAL)
    distance = 0
    while frontier.size:  # moves are reversible, so the search can spread out from the goals
        distances[frontier] = distance
        neighbours = targets[frontier]
        frontier = np.unique(neighbours[unvisited[neighbours]])
        unvisited[frontier] = False
        distance += 1
    return distances


def _check_map_size(cells: int) -> None:
    check_table_size(cells, len(MOVES), len(TURNS), "Use a smaller size or layout.")
