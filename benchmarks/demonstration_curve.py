"""The README's picture: return against the number of demonstrations."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

Returns = list[list[float]]  # For each number of episodes, one return a seed.
SIDES = {"GAIL (trpo)": "#0072b2", "cloning": "#d55e00"}


def draw_curve(
    path: Path, episodes: Sequence[int], panels: Mapping[str, tuple[float, Returns, Returns]]
) -> None:
    """Draw a panel for each environment, from the expert's return, GAIL's and cloning's."""
    figure = Figure((3 * len(panels), 3.2), layout="constrained")
    for axes, (title, (expert, *sides)) in zip(
        figure.subplots(1, len(panels)), panels.items(), strict=True
    ):
        for (name, color), returns in zip(SIDES.items(), sides, strict=True):
            axes.plot(episodes, np.median(returns, 1), "o-", color=color, label=name)
            axes.fill_between(
                episodes, np.min(returns, 1), np.max(returns, 1), color=color, alpha=0.15, lw=0
            )
        axes.axhline(expert, color="black", linestyle="--", lw=1, label="expert")
        axes.set(title=title, xlabel="demonstrated episodes", xticks=episodes)
        axes.grid(alpha=0.25)
    figure.axes[0].set_ylabel("return")
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=3,
        frameon=False,
    )
    figure.savefig(path, dpi=100)
