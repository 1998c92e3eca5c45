"""The four experiments behind Table 1, and the slopes fitted to them."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from torchgail.analysis import rate_runs
from torchgail.analysis.rate_runs import VARIANTS, Curve, Run, follow_inner_error
from torchgail.spaces import Array

# A deterministic expert sits in a corner of the simplex, where noise cannot push the policy about.
FLOOR_EXPERT_NOISE = 0.3


@dataclass(frozen=True)
class Design:
    """The sizes of the experiments.

    Attributes:
        mdps: The Garnet seeds.
        horizons: The values of T with exact gradients.
        floor_batches: The values of B = b at which the error floor is measured.
        floor_iterations: The floor is the mean gap over the second half of a run this long,
            which starts at the expert.
        sampled_horizons: The values of T for the gap against total samples.
        batch_scale: There, B and b are this number times the theorem's power of T.
        inner_batches: The values of B for the inner error.
    """

    mdps: Sequence[int] = (0, 1, 2, 3, 4)
    horizons: Sequence[int] = (20, 60, 200, 600, 2000)
    floor_batches: Sequence[int] = (16, 64, 256, 1024, 4096)
    floor_iterations: int = 200
    sampled_horizons: Sequence[int] = (10, 30, 100, 300, 1000)
    batch_scale: int = 4
    inner_batches: Sequence[int] = (64, 4096)
    inner_steps: int = 40
    inner_repeats: int = 4

    def exact_runs(self, algo: str, multiple: float, horizon: int) -> list[Run]:
        length = horizon if VARIANTS[algo].step_depends_on_horizon else max(self.horizons)
        return [Run(algo, mdp, length, multiple) for mdp in self.mdps]

    def floor_runs(self, algo: str, batch: int) -> list[Run]:
        settings = (self.floor_iterations, VARIANTS[algo].multiple, (batch, batch))
        return [
            Run(algo, mdp, *settings, FLOOR_EXPERT_NOISE, starts_at_expert=True)
            for mdp in self.mdps
        ]

    def sampled_runs(self, algo: str, horizon: int) -> list[Run]:
        variant = VARIANTS[algo]
        inner, outer = (math.ceil(self.batch_scale * horizon**p) for p in variant.batch_powers)
        return [Run(algo, mdp, horizon, variant.multiple, (inner, outer)) for mdp in self.mdps]

    def runs(self) -> list[Run]:
        """List each run once, the longest first so that workers finish together."""
        groups = []
        for algo, variant in VARIANTS.items():
            for multiple in (1, variant.multiple):
                groups += [self.exact_runs(algo, multiple, horizon) for horizon in self.horizons]
            groups += [self.floor_runs(algo, batch) for batch in self.floor_batches]
            groups += [self.sampled_runs(algo, horizon) for horizon in self.sampled_horizons]
        runs = dict.fromkeys(run for group in groups for run in group)
        return sorted(runs, key=lambda run: -run.iterations)


QUICK = Design(
    mdps=(0,),
    horizons=(10, 30, 100),
    floor_batches=(16, 1024),
    floor_iterations=40,
    sampled_horizons=(10, 40),
    inner_repeats=1,
)


def fit_slope(xs: Sequence[float] | Array, ys: Sequence[float] | Array) -> float:
    """Return the least-squares slope of log y against log x."""
    return float(np.polyfit(np.log(xs), np.log(ys), 1)[0])


def measure_rates(
    design: Design, follow_all: Callable[[list[Run]], Iterable[Curve]]
) -> dict[str, Any]:
    """Run the experiments, and return plain data with one entry for each variant.

    Args:
        follow_all: Applies `follow_gap` to each run, in order.
    """
    runs = design.runs()
    curves = dict(zip(runs, follow_all(runs), strict=True))
    results: dict[str, Any] = {
        algo: _against_horizon(design, algo, curves)
        | {"floor": _floor(design, algo, curves), "samples": _against_samples(design, algo, curves)}
        for algo in VARIANTS
    }
    settings = asdict(design) | {
        "garnet": rate_runs.GARNET,
        "gamma": rate_runs.GAMMA,
        "mu": rate_runs.MU,
        "radius": rate_runs.RADIUS,
        "entropy": rate_runs.ENTROPY,
        "damping": rate_runs.DAMPING,
        "floor_expert_noise": FLOOR_EXPERT_NOISE,
    }
    return results | {"inner_error": _inner_error(design), "settings": settings}


def _against_horizon(design: Design, algo: str, curves: dict[Run, Curve]) -> dict[str, Any]:
    variant, horizons = VARIANTS[algo], design.horizons
    results: dict[str, Any] = {"slope_predicted": variant.rate, "multiple": variant.multiple}
    for suffix, multiple in (("", variant.multiple), ("_theorem", 1)):
        gaps = np.array(
            [
                [curves[run].mean_gaps[t - 1] for run in design.exact_runs(algo, multiple, t)]
                for t in horizons
            ]
        )
        results[f"slope{suffix}"] = fit_slope(horizons, gaps.mean(1))
        results[f"slopes_by_mdp{suffix}"] = [fit_slope(horizons, column) for column in gaps.T]
        results[f"mean_gap{suffix}"] = gaps.mean(1).tolist()
    return results


def _floor(design: Design, algo: str, curves: dict[Run, Curve]) -> dict[str, Any]:
    def late_gap(batch: int) -> float:
        means = np.mean([curves[run].mean_gaps for run in design.floor_runs(algo, batch)], axis=0)
        whole, half = len(means), len(means) // 2
        return float(whole * means[-1] - half * means[half - 1]) / (whole - half)

    gaps = [late_gap(batch) for batch in design.floor_batches]
    return {
        "slope": fit_slope(design.floor_batches, gaps),
        "slope_predicted": VARIANTS[algo].floor_rate,
        "gap": gaps,
    }


def _against_samples(design: Design, algo: str, curves: dict[Run, Curve]) -> dict[str, Any]:
    groups = [[curves[r] for r in design.sampled_runs(algo, t)] for t in design.sampled_horizons]
    samples = [float(np.mean([curve.samples for curve in group])) for group in groups]
    gaps = [float(np.mean([curve.mean_gaps[-1] for curve in group])) for group in groups]
    return {
        "slope": fit_slope(samples, gaps),
        "slope_predicted": VARIANTS[algo].sample_rate,
        "samples": samples,
        "mean_gap": gaps,
    }


def _inner_error(design: Design) -> dict[str, list[float]]:
    """The inner loop is the same in every variant."""
    results = {}
    for batch in (*design.inner_batches, None):
        runs = [Run("trpo", mdp, 1, 1, (batch, batch) if batch else None) for mdp in design.mdps]
        errors, bound = np.mean(
            [follow_inner_error(run, design.inner_steps, design.inner_repeats) for run in runs], 0
        )
        results[f"B = {batch}" if batch else "exact"] = errors.tolist()
    return results | {"bound": bound.tolist()}
