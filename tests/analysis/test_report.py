import numpy as np
import pytest
from scipy import stats

from torchgail.analysis.report import (
    Finished,
    Unfinished,
    bootstrap_interval,
    draw_curves,
    group_runs,
    markdown,
)


def run(seed, score=1.0, named=("algo",), **settings):
    result = {"env_id": "E-v0", "algo": "trpo", "seed": seed, "return_mean": score, "env_steps": 9}
    return Finished(settings, list(named), result | {"curve": [[0, 0, 0], [1, 9, score]]})


def test_groups_are_labelled_by_what_differs_and_nothing_that_follows_from_it():
    runs = [
        run(seed, algo=algo, target=algo.upper(), size=size, same="x")
        for algo in ("ppg", "npg")
        for size in ("10", "9")
        for seed in (0, 1, 1)
    ]
    groups = group_runs(runs)
    assert [tuple(group.label.items()) for group in groups] == [
        (("algo", algo), ("size", size)) for algo in ("npg", "ppg") for size in ("9", "10")
    ]
    assert all(group.values("seed").tolist() == [0, 1] for group in groups)


def test_the_interval_agrees_with_scipy():
    values = np.random.default_rng(1).exponential(size=12)
    theirs = stats.bootstrap((values,), np.mean, method="percentile", random_state=0)
    assert bootstrap_interval(values) == pytest.approx(theirs.confidence_interval, rel=0.05)


def test_the_table_has_a_mean_and_an_interval():
    text = markdown(group_runs([run(0, 1.0, algo="npg"), run(1, 3.0, algo="npg")]), [])
    assert "| npg | 2 | 2 (1 to 3) | 9 |" in text


def test_users_text_is_shown_as_it_is(tmp_path):
    groups = group_runs([run(0, path="a|b<i>*c*"), run(0, path=r"_$\nonsense{$")])
    text = markdown(groups, [Unfinished("my_run", "failed", "two\nlines [x](y)")])
    assert r"| a\|b&lt;i&gt;\*c\* |" in text
    assert r"| my_run | failed | two lines \[x\](y) |" in text
    draw_curves(tmp_path / "curves.png", groups)  # Matplotlib would fail on it as mathematics.
    assert (tmp_path / "curves.png").stat().st_size > 0
