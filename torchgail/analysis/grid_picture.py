"""A picture of a run on a grid: both policies over their occupancies, and the learned reward."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure

from torchgail.environments import Env
from torchgail.envs import GridWorld
from torchgail.files import write_atomically
from torchgail.spaces import Array

LEFT, DOWN, RIGHT, UP = (-1, 0), (0, 1), (1, 0), (0, -1)  # In (column, row).
MAX_DETAILED_SIDE = 24  # Past this, a cell has no room for a letter or for four rewards.
OCCUPANCY_RANGE = 1e3
# Light enough at the top for black arrows to show.
OCCUPANCY_COLORS = LinearSegmentedColormap.from_list("", ["white", "#fee391", "#f16913"])
PIXELS_A_CELL = 48
PANEL_INCHES = 4.2


class Grid(NamedTuple):
    """A map of letters, shape [rows, columns], and where each action points, shape [4, 2]."""

    letters: Array
    moves: Array

    @property
    def is_detailed(self) -> bool:
        return int(max(self.letters.shape)) <= MAX_DETAILED_SIDE

    @property
    def is_walkable(self) -> Array:
        return np.isin(self.letters, ["S", "F"])


class Behaviour(NamedTuple):
    """A policy, shape [S, A], and its occupancy, a pair vector."""

    title: str
    probs: Array
    occupancy: Array


def grid_of(env: Env) -> Grid | None:
    core: Any = env.unwrapped
    if isinstance(core, FrozenLakeEnv | GridWorld):
        return Grid(np.array(core.desc, str), np.array([LEFT, DOWN, RIGHT, UP]))
    if isinstance(core, CliffWalkingEnv):
        letters = np.full(core.shape, "F")
        letters[-1] = ["S", *"C" * (core.shape[1] - 2), "G"]
        return Grid(letters, np.array([UP, RIGHT, DOWN, LEFT]))
    return None


def draw_grid(path: Path, grid: Grid, behaviours: list[Behaviour], rewards: Array | None) -> None:
    """Write a PNG with a panel for each behaviour, and one for the pair vector `rewards`."""
    figure, panels = _layout(grid, len(behaviours) + (rewards is not None))
    shares = [each.occupancy[:-1].reshape(*grid.letters.shape, -1).sum(-1) for each in behaviours]
    most = max(share.max() for share in shares)
    scale = LogNorm(most / OCCUPANCY_RANGE, most)
    for axes, behaviour, share in zip(panels, behaviours, shares, strict=False):
        image = axes.imshow(
            share.clip(min=scale.vmin), OCCUPANCY_COLORS, scale, interpolation="nearest"
        )
        _draw_arrows(axes, grid, behaviour.probs)
        _finish(axes, grid, image, behaviour.title, "discounted share of time (arrows: policy)")
    if rewards is not None:
        _draw_rewards(panels[-1], grid, rewards)
    with write_atomically(path) as file:
        figure.savefig(file, format="png", dpi=100, pil_kwargs={"compress_level": 3})


def _layout(grid: Grid, count: int) -> tuple[Figure, list[Axes]]:
    """Place the panels by hand, since a layout engine would draw everything twice."""
    rows, columns = grid.letters.shape
    is_wide = columns >= 2 * rows
    width = PANEL_INCHES * (1.7 if is_wide else 1)
    height = max(width * min(rows / columns, 1.5), 0.5)
    cell_width, cell_height = width + 0.5, height + 1.25
    across, down = (1, count) if is_wide else (count, 1)
    figure = Figure(figsize=(across * cell_width, down * cell_height))
    panels = []
    for index in range(count):
        left, bottom = (
            index % across * cell_width + 0.25,
            (down - 1 - index // across) * cell_height,
        )
        box = np.array([left, bottom + 0.85, width, height]) / np.tile(figure.get_size_inches(), 2)
        panels.append(figure.add_axes(tuple(box), xticks=[], yticks=[], anchor="S"))
    return figure, panels


def _draw_arrows(axes: Axes, grid: Grid, probs: Array) -> None:
    stride = -(-max(grid.letters.shape) // MAX_DETAILED_SIDE)
    probs = probs.reshape(*grid.letters.shape, -1) * grid.is_walkable[..., None]
    rows, columns, actions = np.nonzero(probs[::stride, ::stride] > 0.1)
    rows, columns = rows * stride, columns * stride
    across, down = grid.moves[actions].T * probs[rows, columns, actions] * 0.45 * stride
    if len(rows):
        units: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "units": "xy", "scale": 1}
        head: dict[str, Any] = {"headwidth": 3.5, "headlength": 3.5, "headaxislength": 3.2}
        axes.quiver(columns, rows, across, down, width=0.06 * stride, **units, **head)


def _draw_rewards(axes: Axes, grid: Grid, rewards: Array) -> None:
    rows, columns = grid.letters.shape
    cells = rewards[:-1].reshape(rows, columns, -1)
    if grid.is_detailed:
        # Each pixel of a cell shows the action that points most nearly at it.
        offsets = np.indices((PIXELS_A_CELL,) * 2).T - (PIXELS_A_CELL - 1) / 2
        wedges = (offsets @ grid.moves.T).argmax(-1)
        pixels = cells[:, :, wedges].swapaxes(1, 2).reshape(rows * PIXELS_A_CELL, -1)
        label = "reward of moving towards each side"
    else:
        pixels, label = cells.max(-1), "reward of the best action"
    # A few large values would wash out the rest.
    scale = CenteredNorm(halfrange=np.quantile(np.abs(cells[grid.is_walkable]), 0.98) or 1.0)
    extent = (-0.5, columns - 0.5, rows - 0.5, -0.5)
    image = axes.imshow(pixels, "RdBu", scale, extent=extent, interpolation="nearest")
    _finish(axes, grid, image, f"Learned reward (after the end: {rewards[-1]:.2g})", label)


def _finish(axes: Axes, grid: Grid, image: Any, title: str, label: str) -> None:
    """Draw the map over a panel, and add its title and colour bar."""
    cover = np.zeros((*grid.letters.shape, 4))
    cover[~grid.is_walkable] = (0.3, 0.3, 0.33, 1)
    cover[grid.letters == "G"] = (0.1, 0.55, 0.3, 1)
    axes.imshow(cover, interpolation="nearest")
    if grid.is_detailed:
        rows, columns = grid.letters.shape
        lines: dict[str, Any] = {"color": "0.7", "linewidth": 0.5}
        axes.hlines(np.arange(1, rows) - 0.5, -0.5, columns - 0.5, **lines)
        axes.vlines(np.arange(1, columns) - 0.5, -0.5, rows - 0.5, **lines)
        size = min(12, 160 / max(rows, columns))
        for row, column in np.argwhere(np.isin(grid.letters, list("GHC"))):
            letter = grid.letters[row, column]
            axes.text(column, row, letter, size=size, color="white", ha="center", va="center")
        for row, column in np.argwhere(grid.letters == "S"):
            axes.text(column - 0.43, row - 0.43, "S", size=size, weight="bold", va="top")
    axes.set_title(title, y=1)
    figure: Any = axes.figure
    slot, inch = axes.get_position(original=True), 1 / figure.get_figheight()
    bar = figure.add_axes((slot.x0, slot.y0 - 0.25 * inch, slot.width, 0.13 * inch))
    is_log = isinstance(image.norm, LogNorm)
    # Plain numbers, since the parser behind powers of ten is slow to start.
    figure.colorbar(
        image, bar, orientation="horizontal", label=label, format="%g" if is_log else None
    )
    bar.minorticks_off()
