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
from typing import TYPE_CHECKING, Any, NamedTuple

from torchgail.errors import InputError
from torchgail.files import write_atomically
from torchgail.options import COUNT, WHOLE, one_of

if TYPE_CHECKING:
    from torchgail.analysis.rate_runs import Curve, Run

MAX_DEFAULT_WORKERS = 8  # Each holds its own copy of torch.
USAGE = f"""usage: torchgail reproduce [key=value ...]

Run the five variants of Table 1 on Garnet MDPs, and write rates.json and four figures.

  quick=true     a small version, too short for its slopes to mean anything
  out=FOLDER     where to write (default: a new folder in outputs/); also hydra.run.dir=FOLDER
  workers=N      processes (default: one a core, up to {MAX_DEFAULT_WORKERS}; 1 if quick)
  first_mdp=N    the first of the consecutive Garnet seeds (default: 0)"""


class Options(NamedTuple):
    quick: bool
    folder: Path
    workers: int
    first_mdp: int


def main(argv: list[str]) -> None:
    if {"-h", "--help"} & set(argv):
        print(USAGE)
        return
    options, started = _parse(argv), time.perf_counter()
    _claim(options.folder)
    from torchgail.analysis.rate_figures import draw_rates
    from torchgail.analysis.rates import QUICK, Design, measure_rates

    design = QUICK if options.quick else Design()
    design = replace(design, mdps=[options.first_mdp + mdp for mdp in design.mdps])
    rates = measure_rates(design, partial(_follow_all, options.workers))
    rates["settings"] |= {"quick": options.quick, "workers": options.workers}
    rates["seconds"] = time.perf_counter() - started
    with write_atomically(options.folder / "rates.json") as file:
        file.write(json.dumps(rates, indent=2).encode())
    draw_rates(rates, options.folder)
    print(_table(rates))
    if options.quick:
        print("These runs are too short to show the rates. Leave out quick=true for that.")
    print(f"Wrote rates.json and the figures to {options.folder}")


def _parse(argv: list[str]) -> Options:
    given = {}
    for argument in argv:
        key, _, value = argument.partition("=")
        key = "out" if key == "hydra.run.dir" else key
        if key not in ("quick", "out", "workers", "first_mdp") or not value:
            raise InputError(
                f"reproduce does not take {argument!r}. Give quick=true, out=FOLDER, workers=N or "
                "first_mdp=N."
            )
        given[key] = value
    quick = given.get("quick", "false").lower()
    one_of("true", "false")("quick", quick)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    numbers: dict[str, Any] = {
        "workers": 1 if quick == "true" else min(cores or 1, MAX_DEFAULT_WORKERS),
        "first_mdp": 0,
    }
    for key, check in (("workers", COUNT), ("first_mdp", WHOLE)):
        if key in given:
            numbers[key] = int(given[key]) if given[key].isdecimal() else given[key]
            check(key, numbers[key])
    folder = given.get("out", f"outputs/reproduce_{datetime.now():%Y-%m-%d_%H-%M-%S_%f}")
    return Options(quick == "true", Path(folder).expanduser(), **numbers)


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
