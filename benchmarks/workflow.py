"""What the command line costs, as ratios measured in one run on an otherwise idle machine.

python benchmarks/workflow.py           # a few minutes
python benchmarks/workflow.py --quick   # only shows that the script works
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

TORCHGAIL = ["-c", "import sys; from torchgail.cli.main import main; sys.exit(main())"]
PEAK_UNITS_A_MEBIBYTE = 2**20 if sys.platform == "darwin" else 2**10


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


def python(arguments: list[str], folder: Path) -> Cost:
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"python {' '.join(arguments)} failed.")
    return Cost(time.perf_counter() - started, usage.ru_maxrss / PEAK_UNITS_A_MEBIBYTE)


def torchgail(command: str, folder: Path) -> Cost:
    return python([*TORCHGAIL, *command.split()], folder)


def default_run(settings: str, repeats: int, folder: Path) -> None:
    pairs = [
        (
            python(["-c", "import torch"], folder).seconds,
            torchgail(f"train {settings}", folder).seconds,
        )
        for _ in range(repeats)
    ]
    baseline, run = np.median(pairs, axis=0)
    print(f"Default run: {run:.1f} s, {run / baseline:.2f} times `import torch` ({baseline:.1f} s)")


def memory(settings: str, folder: Path) -> None:
    usual = torchgail(f"train {settings} hydra.run.dir=usual", folder).mebibytes
    iterations = json.loads((folder / "usual/result.json").read_text())["iterations"]
    long = torchgail(f"train iterations={10 * iterations}", folder).mebibytes
    print(f"Peak memory at ten times the length: {long:.0f} MiB, {long / usual:.3f} times as much")


def sweep(settings: str, seeds: int, folder: Path) -> None:
    command = f"train -m {settings} algo=ppg,fwpg,trpo,npg seed=range({seeds})"
    one = torchgail(f"{command} hydra.sweep.dir=one", folder).seconds
    launcher = "hydra/launcher=joblib hydra.launcher.n_jobs=2"
    two = torchgail(f"{command} hydra.sweep.dir=two {launcher}", folder).seconds
    same = "identical" if weights(folder / "one") == weights(folder / "two") else "DIFFERENT"
    print(
        f"Sweep of {4 * seeds} runs ({settings or 'default'}): "
        f"{one:.1f} s on one core and {two:.1f} s on two, "
        f"{one / two:.2f} times as fast, with {same} weights"
    )


def weights(sweep_folder: Path) -> list[bytes]:
    found = []
    for file in sorted(sweep_folder.rglob("*.npz")):
        with np.load(file) as arrays:
            found += [arrays[name].tobytes() for name in arrays]
    return found


def commands(folder: Path) -> None:
    helps = [
        f"{name} --help" for name in ("", "train", "record", "evaluate", "report", "reproduce")
    ]
    others = ["evaluate usual", "record env=cartpole", "report two", "train resume=usual"]
    for command in helps + others:
        print(f"torchgail {command.strip()}: {torchgail(command, folder).seconds:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true")
    is_quick = parser.parse_args().quick
    settings = "iterations=2" if is_quick else ""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        memory(settings, folder)  # First, so that numba's and matplotlib's caches are warm.
        default_run(settings, 1 if is_quick else 5, folder)
        sweep(settings, 1 if is_quick else 2, folder)
        commands(folder)
        if not is_quick:  # Runs that outlast each worker's imports.
            (folder / "longer").mkdir()
            sweep("env=cartpole iterations=100", 2, folder / "longer")


if __name__ == "__main__":
    main()
