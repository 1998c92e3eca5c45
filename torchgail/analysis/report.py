"""Comparing runs: groups of seeds, a Markdown table, and learning curves."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from torchgail.files import write_atomically
from torchgail.spaces import Array, one_line

RESAMPLES = 2_000
UNSET = "default"
LINE_STYLES = ("-", "--", "-.", ":")  # One for each round of the ten colours.


class Finished(NamedTuple):
    """A run's result.json, and the settings that were asked for.

    Attributes:
        named: The settings that the user chose by name, which make the best labels.
    """

    settings: dict[str, str]
    named: list[str]
    result: dict[str, Any]


class Unfinished(NamedTuple):
    folder: str
    state: str
    cause: str


class Group(NamedTuple):
    """The results of one configuration, one for each seed, and what sets it apart."""

    label: dict[str, str]
    results: list[dict[str, Any]]

    def values(self, key: str) -> Array:
        return np.array([result[key] for result in self.results if result.get(key) is not None])


def group_runs(runs: Sequence[Finished]) -> list[Group]:
    keys = _telling_keys(runs)
    by_seed: dict[tuple[str, ...], dict[int, Any]] = defaultdict(dict)
    for run in runs:  # A repeated seed is no new evidence, so only its last run counts.
        by_seed[_values(run, keys)][run.result["seed"]] = run.result
    return [
        Group(dict(zip(keys, values, strict=True)), [seeds[seed] for seed in sorted(seeds)])
        for values, seeds in sorted(by_seed.items(), key=lambda item: _natural_order(item[0]))
    ]


def bootstrap_interval(values: Array) -> Array:
    """Return the 95% percentile interval of the mean over the first axis, shape [2, ...]."""
    size = len(values)
    counts = np.random.default_rng(0).multinomial(size, np.full(size, 1 / size), RESAMPLES)
    return np.quantile(counts @ values / size, [0.025, 0.975], axis=0)


def markdown(groups: Sequence[Group], unfinished: Sequence[Unfinished]) -> str:
    parts = []
    if groups:
        rows = [_row(group) for group in groups]
        shown = [title for title in rows[0] if any(row[title] for row in rows)]
        parts += [
            _table(shown, ([row[title] for title in shown] for row in rows)),
            "Means over seeds, with 95% bootstrap intervals. With fewer than about five seeds, "
            "these are too narrow.\n",
        ]
    if unfinished:
        cells = (map(_escape, run) for run in unfinished)
        parts += ["Runs without a result:\n", _table(["folder", "state", "cause"], cells)]
    return "\n".join(parts)


def draw_curves(path: Path, groups: Sequence[Group]) -> None:
    """Write a PNG of return against training steps, with a panel for each environment."""
    from matplotlib.figure import Figure

    panels: dict[str, list[Group]] = defaultdict(list)
    for group in groups:
        variant = [f"{k}={v}" for k, v in group.label.items() if k.startswith("env.kwargs.")]
        panels[", ".join([group.results[0]["env_id"], *variant])].append(group)
    names = list(dict.fromkeys(map(_curve_name, groups)))
    across = min(len(panels), 3)
    down = -(-len(panels) // across)
    height = max(3.8 * down, 0.25 * sum(name.count("\n") + 1 for name in names) + 0.5)
    figure = Figure(figsize=(5.2 * across + 2.2, height), layout="constrained")
    legend: dict[str, Any] = {}
    for position, (title, members) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(down, across, position)
        axes.set_title(textwrap.fill(title, 50), parse_math=False)
        legend |= _draw_panel(axes, members, names)
    for text in figure.legend(legend.values(), legend, loc="outside right upper").get_texts():
        text.set_parse_math(False)
    with write_atomically(path) as file:
        figure.savefig(file, format="png", dpi=120)


def _telling_keys(runs: Sequence[Finished]) -> list[str]:
    """List the named settings that differ, and any other that tells more runs apart."""
    named = list(dict.fromkeys(key for run in runs for key in run.named))
    keys = [key for key in named if _count_kinds(runs, [key]) > 1]
    for key in sorted({key for run in runs for key in run.settings}):
        if _count_kinds(runs, [*keys, key]) > _count_kinds(runs, keys):
            keys.append(key)
    return keys or ["algo"]


def _values(run: Finished, keys: Iterable[str]) -> tuple[str, ...]:
    return tuple(run.settings.get(key, UNSET) for key in keys)


def _count_kinds(runs: Sequence[Finished], keys: list[str]) -> int:
    return len({_values(run, keys) for run in runs})


def _natural_order(values: tuple[str, ...]) -> list[tuple[float, str]]:
    return [
        (float(x) if re.fullmatch(r"-?\d+\.?\d*(e[-+]?\d+)?", x) else np.inf, x) for x in values
    ]


def _row(group: Group) -> dict[str, str]:
    is_bound = group.values("gap_is_lower_bound").any()
    return {_escape(key): _escape(value) for key, value in group.label.items()} | {
        "seeds": str(len(group.results)),
        "return": _mean(group.values("return_mean"), ".4g", with_interval=True),
        "expert": _mean(group.values("expert_return"), ".4g"),
        "occupancy TV": _mean(group.values("occupancy_tv"), ".4f", with_interval=True),
        "gap": ("≥ " if is_bound else "") + _mean(group.values("gap"), ".2g"),
        "steps": _mean(group.values("env_steps"), ",.0f"),
        "seconds": _mean(group.values("train_seconds"), ".1f"),
    }


def _mean(values: Array, style: str, *, with_interval: bool = False) -> str:
    if not len(values):
        return ""
    if not with_interval or len(values) < 2:
        return format(values.mean(), style)
    low, high = bootstrap_interval(values)
    return f"{values.mean():{style}} ({low:{style}} to {high:{style}})"


def _table(titles: list[str], rows: Iterable[Iterable[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [titles, ["---"] * len(titles), *rows])


def _escape(text: str) -> str:
    """Keep a user's text from being read as Markdown or HTML."""
    text = one_line(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"([\\|`*\[\]$~]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", text)


def _curve_name(group: Group) -> str:
    label = {key: value for key, value in group.label.items() if key.split(".")[0] != "env"}
    words = [value if key == "algo" else f"{key}={value}" for key, value in label.items()]
    return textwrap.fill(", ".join(words) or group.results[0]["algo"], 32)


def _draw_panel(axes: Any, groups: Sequence[Group], names: list[str]) -> dict[str, Any]:
    """Draw one environment's curves, and return their lines by name."""
    from matplotlib.ticker import EngFormatter

    lines = {}
    for group in groups:
        name = _curve_name(group)
        lap, color = divmod(names.index(name), 10)
        style = {"color": f"C{color}", "linestyle": LINE_STYLES[lap % len(LINE_STYLES)]}
        if not group.values("env_steps").any():  # Cloning takes no steps.
            lines[name] = axes.axhline(group.values("return_mean").mean(), **style)
            continue
        curves = [np.array(result["curve"], float)[:, 1:].T for result in group.results]
        steps = max(curves, key=lambda curve: curve.shape[1])[0]
        returns = np.array([np.interp(steps, *curve) for curve in curves])
        (lines[name],) = axes.plot(steps, returns.mean(0), **style)
        axes.fill_between(steps, *bootstrap_interval(returns), color=f"C{color}", alpha=0.2, lw=0)
    experts = np.concatenate([group.values("expert_return") for group in groups])
    if len(experts):
        lines["expert"] = axes.axhline(experts.mean(), color="black", linestyle=(0, (4, 3)), lw=1)
    axes.set(xlabel="environment steps", ylabel="return")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.3)
    return lines
