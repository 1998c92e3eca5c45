"""Time to a target return, against a tuned `imitation`, back to back on one thread.

    python benchmarks/speed.py --peer PEER_VENV/bin/python --public FOLDER

docs/benchmarks.md says how to make the peer's environment and the folder.
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import torch
from race import Progress, Result, make_env, race
from tasks import PUBLIC_FILES, Setup, geometric_mean, print_header, print_row, public_demos

import torchgail
from torchgail.envs import load_batched_kernels

PEER_CAP = 45.0
OWN_CAP = 10.0


class Task(NamedTuple):
    env_id: str
    peer_id: str
    episodes: int
    target: float


TASKS = {
    "cartpole": Task("CartPole-v1", "CartPole-v1", 10, 475),
    "acrobot": Task("Acrobot-v1", "Acrobot-v1", 10, -90),
    "mountaincar": Task("MountainCar-v0", "MountainCar-v0", 10, -120),
    "frozenlake8x8": Task("FrozenLake8x8-v1", "FrozenLake8x8-v1", 100, 0.8),
    "cliffwalking": Task("CliffWalking-v1", "CliffWalking-v0", 10, -14),
    "taxi": Task("Taxi-v4", "Taxi-v3", 200, 7.0),
}
NO_MODEL = "trpo, `q=critic`, Gymnasium's environments"
ROWS = {
    "trpo": ["algo=trpo"],
    NO_MODEL: ["algo=trpo", "q=critic", "sampling.batched=false"],
    "trpo, no cloned start or prior": ["algo=trpo", "warm_start=false", "prior=0"],
    "npg": ["algo=npg"],
    "ppg": ["algo=ppg"],
    "fwpg": ["algo=fwpg"],
    "behaviour cloning": ["algo=bc"],
}


def write_demos(name: str, public: Path, path: Path) -> torchgail.Demonstrations:
    """Save the episodes that both sides learn from, with the next observations the peer needs."""
    env, episodes = make_env(TASKS[name].env_id), TASKS[name].episodes
    if name in PUBLIC_FILES:
        demos = public_demos(public, name, env, episodes)
        following = np.roll(demos.observations, -1, axis=0)
        following[demos.last_rows] = demos.observations[demos.last_rows]  # The files lack these.
    else:
        demos = torchgail.record_demonstrations(
            torchgail.builtin_expert(env), env, episodes=episodes
        )
        following = demos.next_observations
    columns = ("observations", "actions", "terminations", "truncations")
    np.savez(path, next_observations=following, **{key: getattr(demos, key) for key in columns})
    return demos


def race_peer(python: str, task: Task, path: Path, seeds: int) -> list[Result]:
    script = Path(__file__).with_name("peer_gail.py")
    options = [f"--target={task.target}", f"--cap={PEER_CAP}", f"--seeds={seeds}"]
    done = subprocess.run(
        [python, script, task.peer_id, path, *options], capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise SystemExit(f"The peer failed:\n{done.stderr[-2000:]}")
    return [Result(*json.loads(line)) for line in done.stdout.splitlines()]


def rounds(build: Callable[[], torchgail.Trainer]) -> Progress:
    trainer = build()

    def seeded(seed: int) -> Callable[..., np.ndarray]:
        return partial(trainer.policy.act, rng=np.random.default_rng(seed))

    while True:
        trainer.step()
        yield seeded, trainer.env_steps


def race_own(name: str, row: str, demos: torchgail.Demonstrations, seed: int) -> Result:
    task = TASKS[name]
    build = partial(Setup(f"env={name}", f"seed={seed}", *ROWS[row]).trainer, demos)
    return race(rounds(build), task.env_id, task.target, OWN_CAP, seed)


def describe(results: list[Result], peer: list[Result] | None, field: str) -> str:
    value = median(getattr(result, field) for result in results)
    missed = sum(not result.reached for result in results)
    text = f"{value:,.0f}" if field == "env_steps" else f"{value:.3g} s"
    if peer:
        text += f", {ratio(results, peer, field):.{1 if field == 'env_steps' else 0}f}×"
    return text + (f" ({missed} missed)" if missed else "")


def ratio(results: list[Result], peer: list[Result], field: str) -> float:
    theirs, ours = (median(getattr(result, field) for result in side) for side in (peer, results))
    return theirs / ours


def report(peer: dict[str, list[Result]], own: dict[str, dict[str, list[Result]]]) -> None:
    groups = [[n for n in peer if n in PUBLIC_FILES], [n for n in peer if n not in PUBLIC_FILES]]
    tables = [(names, "seconds", list(own)) for names in groups if names]
    for names, field, rows in [*tables, (list(peer), "env_steps", [NO_MODEL])]:
        print_header(f"Median {field}", *names, "Geometric mean")
        print_row(["`imitation`", *(describe(peer[name], None, field) for name in names), ""])
        for row in rows:
            cells = [describe(own[row][name], peer[name], field) for name in names]
            mean = geometric_mean(ratio(own[row][name], peer[name], field) for name in names)
            print_row([row, *cells, f"{mean:.1f}×"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", required=True, help="the Python that has imitation")
    parser.add_argument("--public", required=True, type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--tasks", nargs="+", choices=list(TASKS), default=list(TASKS))
    args = parser.parse_args()
    torch.set_num_threads(1)
    load_batched_kernels()  # An import, like torch's own.
    peer, own = {}, {row: {} for row in ROWS}
    with tempfile.TemporaryDirectory() as folder:
        for name in args.tasks:
            path = Path(folder, f"{name}.npz")
            demos = write_demos(name, args.public, path)
            peer[name] = race_peer(args.peer, TASKS[name], path, args.seeds)
            for row in ROWS:
                own[row][name] = [race_own(name, row, demos, seed) for seed in range(args.seeds)]
    report(peer, own)


if __name__ == "__main__":
    main()
