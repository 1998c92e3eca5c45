"""The rate experiments and the command that runs them."""

import json

import numpy as np
import pytest

from torchgail import InputError
from torchgail.analysis.gap import optimality_gap
from torchgail.analysis.rate_runs import VARIANTS, Curve, Run, follow_gap, follow_inner_error
from torchgail.analysis.rates import QUICK, Design, fit_slope, measure_rates
from torchgail.cli import reproduce


def test_one_long_reward_step_is_the_limit_of_the_theorems_inner_loop():
    run = Run("trpo", 0, 4, 30)
    trainer, gaps = run.trainer(steps=50), []
    for _ in range(run.iterations):
        gaps.append(optimality_gap(trainer).value)
        trainer.step()
    assert follow_gap(run).mean_gaps == pytest.approx(np.cumsum(gaps) / [1, 2, 3, 4], rel=1e-4)


def test_the_inner_error_obeys_lemma_5_and_sampling_leaves_a_floor():
    exact, bound = follow_inner_error(Run("trpo", 0, 1, 1), 30, 1)
    sampled, _ = follow_inner_error(Run("trpo", 0, 1, 1, (64, 64)), 30, 1)
    assert (exact < bound).all()
    assert exact[-1] < 1e-6 < 1e-2 < sampled[-1]


def test_slopes_are_recovered_from_curves_of_known_shape():
    def invented(run):
        t = np.arange(1, run.iterations + 1)
        if run.expert_noise:  # A constant gap after a first iterate that the floor must ignore.
            return Curve(1 / t + run.batches[0] ** -0.7, 0)
        return Curve(t ** (-0.1 if run.multiple == 1 else -0.6), run.iterations**2)

    rates = measure_rates(QUICK, lambda runs: map(invented, runs))
    for row in (rates["ppg"], rates["npg"]):
        found = [row["slope"], row["slope_theorem"], row["floor"]["slope"], row["samples"]["slope"]]
        assert found == pytest.approx([-0.6, -0.1, -0.7, -0.3])


def test_the_full_design_measures_each_slope_over_two_decades_on_five_mdps():
    asked = []

    def invented(runs):
        asked.extend(runs)
        return [Curve(1 / np.arange(1, run.iterations + 1), run.iterations) for run in runs]

    design = Design(inner_steps=1, inner_repeats=1)
    assert measure_rates(design, invented)["fwpg"]["slopes_by_mdp"] == pytest.approx([-1] * 5)
    lengths = [run.iterations for run in asked if run.algo == "fwpg" and not run.batches]
    assert max(lengths) >= 100 * min(lengths)


@pytest.mark.parametrize(
    "argument", ["quik=true", "quick=maybe", "workers=0", "first_mdp=x", "out"]
)
def test_a_bad_argument_is_named(argument):
    with pytest.raises(InputError, match=argument.partition("=")[0]):
        reproduce.main([argument])


def test_earlier_results_are_never_overwritten(tmp_path):
    (tmp_path / "rates.json").write_text("{}")
    with pytest.raises(InputError, match="already holds files"):
        reproduce.main([f"out={tmp_path}"])


@pytest.mark.slow
@pytest.mark.parametrize("algo", VARIANTS)
def test_the_mean_gap_falls_at_the_predicted_rate(algo):
    horizons, multiple = (20, 2_000), VARIANTS[algo].multiple
    gaps = [follow_gap(Run(algo, 0, horizon, multiple)).mean_gaps[-1] for horizon in horizons]
    assert fit_slope(horizons, gaps) <= (-0.85 if algo == "trpo_reg" else -0.45)


@pytest.mark.slow
def test_workers_give_the_same_curves():
    runs = [Run("trpo", mdp, 5, 30, (16, 16)) for mdp in (0, 1)]
    for run, curve in zip(runs, reproduce._follow_all(2, runs), strict=True):
        assert np.array_equal(curve.mean_gaps, follow_gap(run).mean_gaps)


@pytest.mark.slow
def test_the_quick_version_writes_rates_and_figures(tmp_path, capsys):
    reproduce.main(["quick=true", "first_mdp=7", f"out={tmp_path}"])
    rates = json.loads((tmp_path / "rates.json").read_text())
    assert rates["settings"]["mdps"] == [7]
    for algo in VARIANTS:
        assert rates[algo]["slope"] <= rates[algo]["slope_theorem"] < 0
        assert rates[algo]["floor"]["slope"] < 0
    assert len(list(tmp_path.glob("*.png"))) == 4
    assert "trpo_reg" in capsys.readouterr().out
