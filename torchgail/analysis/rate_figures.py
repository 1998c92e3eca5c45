"""Figures of what `measure_rates` returns."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from torchgail.analysis.rate_runs import VARIANTS
from torchgail.files import write_atomically

MEASURED, THEOREM, PREDICTED = "#0072b2", "#d55e00", "#555555"


def draw_rates(rates: dict[str, Any], folder: Path) -> None:
    figures = {
        "gap_vs_iterations": _against_horizon(rates),
        "floor_vs_batch": _floor(rates),
        "inner_error_vs_steps": _inner_error(rates["inner_error"]),
        "gap_vs_samples": _against_samples(rates),
    }
    for name, figure in figures.items():
        with write_atomically(folder / f"{name}.png") as file:
            figure.savefig(file, format="png", dpi=100, bbox_inches="tight")


def _against_horizon(rates: dict[str, Any]) -> Figure:
    figure, panels = _panels("iterations T", "mean gap, exact gradients")
    horizons = rates["settings"]["horizons"]
    for algo, axes in panels.items():
        row = rates[algo]
        if row["multiple"] != 1:
            label = f"theorem's η: {row['slope_theorem']:.2f}"
            axes.plot(horizons, row["mean_gap_theorem"], "s-", color=THEOREM, label=label)
        name = "theorem's η" if row["multiple"] == 1 else f"{row['multiple']:,.0f} × η"
        _compare(axes, horizons, row["mean_gap"], row, name)
    return figure


def _floor(rates: dict[str, Any]) -> Figure:
    figure, panels = _panels("batch size B = b", "gap late in training")
    for algo, axes in panels.items():
        row = rates[algo]["floor"]
        _compare(axes, rates["settings"]["floor_batches"], row["gap"], row)
    return figure


def _against_samples(rates: dict[str, Any]) -> Figure:
    figure, panels = _panels("simulated steps", "mean gap, sampled gradients")
    for algo, axes in panels.items():
        row = rates[algo]["samples"]
        _compare(axes, row["samples"], row["mean_gap"], row)
    return figure


def _inner_error(errors: dict[str, list[float]]) -> Figure:
    figure = Figure((6, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, values in errors.items():
        label, style = ("Lemma 5's bound on exact", "k--") if name == "bound" else (name, "-")
        # The decay is geometric, so it is straight only against a linear K.
        axes.semilogy(range(1, len(values) + 1), values, style, label=label)
    axes.set(xlabel="reward steps K", ylabel="squared distance to the best α")
    axes.grid(alpha=0.25)
    axes.legend()
    return figure


def _panels(x_label: str, y_label: str) -> tuple[Figure, dict[str, Axes]]:
    figure = Figure((12, 3.6), layout="constrained")
    panels = dict(zip(VARIANTS, figure.subplots(1, len(VARIANTS), sharey=True), strict=True))
    for algo, axes in panels.items():
        axes.set(title=algo, xlabel=x_label, xscale="log", yscale="log")
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.grid(alpha=0.25)
    figure.axes[0].set_ylabel(y_label)
    return figure, panels


def _compare(
    axes: Axes,
    xs: Sequence[float],
    ys: Sequence[float],
    slopes: dict[str, Any],
    name: str = "measured",
) -> None:
    """Draw the measurements, and the predicted slope through the first of them."""
    predicted = slopes["slope_predicted"]
    axes.plot(xs, ys, "o-", color=MEASURED, label=f"{name}: {slopes['slope']:.2f}")
    line = ys[0] * (np.array(xs) / xs[0]) ** predicted
    axes.plot(xs, line, "--", color=PREDICTED, label=f"predicted: {predicted:.2f}")
    axes.legend(title="slope", fontsize="small", loc="upper center", bbox_to_anchor=(0.5, -0.28))
