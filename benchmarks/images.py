"""Learning from images: returns, speed against `imitation`, and memory.

    python benchmarks/images.py minatar ablations peer --public FOLDER --peer PEER_VENV/bin/python
    python benchmarks/images.py noisy pong

The exit status is 1 if a target is missed.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

import gymnasium as gym
import numpy as np
import pixel_envs
import torch
from race import Lap, lap
from speed import rounds
from tasks import Setup, print_header, print_row, public_demos

import torchgail

GAMES = {"breakout": "breakout", "spaceinvaders": "space_invaders"}  # With MinAtar's own names.
FIRST_EPISODES = (0, 20, 30)  # One for each seed. The defaults were tuned on episodes 10 to 19.
SEEDS = range(len(FIRST_EPISODES))
EPISODES, SCORED_EPISODES = 10, 200
ABLATIONS = {
    "Defaults": [],
    "No replay of endings": ["q.endings=0"],
    "No learned reward for steps": ["ascent.step_size=1e-12"],
    "No cloned start or prior": ["warm_start=false", "prior=0"],
}
ABLATION_STEPS = 200_000
NOISY_ITERATIONS = 400
LAP_SECONDS = 30


def game_trainer(public: Path, game: str, seed: int, *overrides: str) -> torchgail.Trainer:
    setup = Setup(f"env={game}", f"seed={seed}", *overrides)
    return setup.trainer(public_demos(public, game, setup.env, EPISODES, FIRST_EPISODES[seed]))


def score(trainer: torchgail.Trainer) -> float:
    return torchgail.evaluate(trainer.policy, trainer.source, episodes=SCORED_EPISODES).mean


def whole_run(public: Path, game: str, seed: int) -> list[float]:
    trainer = game_trainer(public, game, seed).train()
    cloned = game_trainer(public, game, seed, "algo=bc").train()
    expert, steps = trainer.expert_data.mean_return, trainer.env_steps
    return [expert, score(cloned), score(trainer), steps, trainer.train_seconds]


def minatar(args: argparse.Namespace) -> bool:
    print_header("Game", "Seed", "Its episodes", "bc", "trpo", "Steps", "Seconds")
    all_met = True
    runs = {x: args.pool.map(partial(whole_run, args.public, x), SEEDS) for x in GAMES}
    for game, results in runs.items():
        shares = []
        for seed, (expert, cloned, learned, *costs) in enumerate(results):
            returns = (f"{x:.1f} ({x / expert:.2f})" for x in (cloned, learned))
            print_row([game, seed, f"{expert:.1f}", *returns, *(f"{x:,.0f}" for x in costs)])
            shares.append((cloned / expert, learned / expert))
        cloned, learned = np.median(shares, 0)
        all_met &= learned >= 0.8 and learned > cloned
    return all_met


def short_run(public: Path, overrides: list[str], game: str) -> float:
    trainer = game_trainer(public, game, 0, *overrides)
    return score(trainer.train(ABLATION_STEPS // trainer.settings.sampling.steps))


def ablations(args: argparse.Namespace) -> bool:
    print_header(f"Seed 0, {ABLATION_STEPS:,} steps", *GAMES)
    runs = {
        k: args.pool.map(partial(short_run, args.public, x), GAMES) for k, x in ABLATIONS.items()
    }
    for name, scores in runs.items():
        print_row([name, *(f"{x:.1f}" for x in scores)])
    return True


def both_laps(public: Path, python: str, game: str, seed: int) -> tuple[Lap, Lap]:
    source = Setup(f"env={game}").env
    demos = public_demos(public, game, source, EPISODES, FIRST_EPISODES[seed])
    build = partial(Setup(f"env={game}", f"seed={seed}").trainer, demos)
    ours = lap(rounds(build), partial(gym.make, source), LAP_SECONDS, seed)
    with tempfile.TemporaryDirectory() as folder:
        demos.save(path := Path(folder, "demos.npz"))
        script = Path(__file__).with_name("peer_images.py")
        command = [python, script, GAMES[game], path, f"--seconds={LAP_SECONDS}", f"--seed={seed}"]
        done = subprocess.run(command, capture_output=True, check=True)
    return ours, Lap(*json.loads(done.stdout))


def peer(args: argparse.Namespace) -> bool:
    print_header("Median", "Steps a second", "`imitation`", "Ratio", "Return", "`imitation`")
    all_met = True
    runs = {x: args.pool.map(partial(both_laps, args.public, args.peer, x), SEEDS) for x in GAMES}
    for game, laps in runs.items():
        ours, theirs = (Lap(*side) for side in np.median(list(laps), 0))
        ratio = ours.steps_a_second / theirs.steps_a_second
        speeds = (f"{side.steps_a_second:,.0f}" for side in (ours, theirs))
        returns = (f"{side.mean_return:.1f}" for side in (ours, theirs))
        print_row([game, *speeds, f"{ratio:.1f}×", *returns])
        all_met &= ratio >= 2 and ours.mean_return > theirs.mean_return
    return all_met


def noisy_run(env_id: str, seed: int) -> list[float]:
    """Return the share of the way from random to the expert, for cloning and for GAIL."""
    expert = pixel_envs.EXPERTS[env_id]
    demos = torchgail.record_demonstrations(expert, env_id, episodes=EPISODES, seed=seed)
    players = (
        torchgail.ConvPolicy(torchgail.Spaces.of(gym.make(env_id))),
        expert,
        torchgail.BCTrainer(env_id, demos, seed=seed).train().policy,
        torchgail.TRPOTrainer(env_id, demos, seed=seed).train(NOISY_ITERATIONS).policy,
    )
    low, high, *scores = (torchgail.evaluate(x, env_id, episodes=50, seed=99).mean for x in players)
    return [(x - low) / (high - low) for x in scores]


def noisy(args: argparse.Namespace) -> bool:
    print_header("Median (worst)", "bc", "trpo")
    all_met = True
    runs = {x: args.pool.map(partial(noisy_run, x), SEEDS) for x in pixel_envs.EXPERTS}
    for env_id, results in runs.items():
        shares = np.transpose(list(results))
        print_row([env_id, *(f"{median(x):.2f} ({min(x):.2f})" for x in shares)])
        all_met &= median(shares[1]) >= 0.9
    return all_met


def pong(_: argparse.Namespace) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, Path(__file__).with_name("pong_memory.py")]
        subprocess.run([*command, "record", folder], check=True)
        return not subprocess.run([*command, "train", folder], check=False).returncode


def main() -> None:
    tables = {table.__name__: table for table in (minatar, ablations, peer, noisy, pong)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=tables)
    parser.add_argument("--public", type=Path)
    parser.add_argument("--peer")
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    with ProcessPoolExecutor(args.jobs, None, torch.set_num_threads, (1,)) as args.pool:
        met = [tables[name](args) for name in args.tables]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
