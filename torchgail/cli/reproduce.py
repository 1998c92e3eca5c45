"""`torchgail reproduce`: measure the convergence rates of the paper's Table 1."""

import json
import multiprocessing
import os
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from torchgail.cli.arguments import Key, parse
from torchgail.errors import InputError
from torchgail.files import write_atomically
from torchgail.options import COUNT, FLAG, WHOLE

if TYPE_CHECKING:
    from torchgail.analysis.rate_runs import Curve, Run

MAX_DEFAULT_WORKERS = 8  # Each holds its own copy of torch.
USAGE = """Usage: torchgail reproduce [key=value ...]

Run the five variants of Table 1 on Garnet MDPs, and write rates.json and four figures."""
KEYS = {
    "quick": Key("A small version, too short for its slopes to mean anything", FLAG, False),
    "out": Key("Where to write; by default, a new folder in outputs/"),
    "workers": Key(f"Processes; by default one a core, up to {MAX_DEFAULT_WORKERS}", COUNT),
    "first_mdp": Key("The first of the consecutive Garnet seeds", WHOLE, 0),
}


def main(argv: list[str]) -> None:
    if (values := parse(argv, USAGE, KEYS)) is None:
        return
    quick, started = values["quick"], time.perf_counter()
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    workers = values["workers"] or (1 if quick else min(cores or 1, MAX_DEFAULT_WORKERS))
    new_folder = f"outputs/reproduce_{datetime.now():%Y-%m-%d_%H-%M-%S_%f}"
    _claim(folder := Path(values["out"] or new_folder).expanduser())
    from torchgail.analysis.rate_figures import draw_rates
    from torchgail.analysis.rates import QUICK, Design, measure_rates

    design = QUICK if quick else Design()
    design = replace(design, mdps=[values["first_mdp"] + mdp for mdp in design.mdps])
    rates = measure_rates(design, partial(_follow_all, workers))
    rates["settings"] |= {"quick": quick, "workers": workers}
    rates["seconds"] = time.perf_counter() - started
    with write_atomically(folder / "rates.json") as file:
        file.write(json.dumps(rates, indent=2).encode())
    draw_rates(rates, folder)
    print(_table(rates))
    if quick:
        print("These runs are too short to show the rates. Leave out quick=true for that.")
    print(f"Wrote rates.json and the figures to {folder}")


def _claim(folder: Path) -> None:
    """Fail now rather than after the runs."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        is_used = any(folder.iterdir())
    except OSError as error:
        raise InputError(f"Cannot use {folder}: {error.strerror}. Choose another out=.") from error
    if is_used or not os.access(folder, os.W_OK):
        state = "already holds files" if is_used else "is read-only"
        raise InputError(f"{folder} {state}. Choose a new or empty folder with out=.")


def _follow_all(workers: int, runs: "list[Run]") -> "Iterator[Curve]":
    from tqdm import tqdm

    from torchgail.analysis.rate_runs import follow_gap

    _use_one_thread()
    # A forked child can inherit a held lock from torch's threads.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _use_one_thread)
    try:
        curves = pool.map(follow_gap, runs) if workers > 1 else map(follow_gap, runs)
        with tqdm(total=sum(run.iterations for run in runs), disable=None) as bar:
            for run, curve in zip(runs, curves, strict=True):
                bar.update(run.iterations)
                yield curve
    finally:
        pool.shutdown(cancel_futures=True)


def _use_one_thread() -> None:
    import torch

    torch.set_num_threads(1)


def _table(rates: dict[str, Any]) -> str:
    lines = [
        "Log-log slope of the mean gap against T",
        f"{'algo':<10}{'predicted':>10}{'theorem step':>14}{'larger step':>13}{'multiple':>10}",
    ]
    lines += [
        f"{algo:<10}{row['slope_predicted']:>10.2f}{row['slope_theorem']:>14.2f}"
        f"{row['slope']:>13.2f}{row['multiple']:>10,.0f}"
        for algo, row in rates.items()
        if isinstance(row, dict) and "slope_theorem" in row
    ]
    return "\n".join(lines)
