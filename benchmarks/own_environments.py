"""Masks, actions of many parts, wrappers and workers, on environments that nothing was tuned on.

    python benchmarks/own_environments.py actions doorkey workers [--seeds 3]

The exit status is 1 if a target is missed.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
import untuned_envs
from tasks import print_header, print_row

import torchgail

EXPERTS = {"Dispatch-v0": untuned_envs.dispatch_expert, "Mixer-v0": untuned_envs.mixer_expert}
ALGOS = ("PPG", "FWPG", "TRPO", "NPG", "BC")
EPISODES, TARGET_SHARE, TARGET_SPEED_UP = 200, 0.95, 5
DOOR_KEY = [
    "env.id=minigrid:MiniGrid-DoorKey-6x6-v0",
    "env.wrappers=[minigrid.wrappers.FullyObsWrapper,minigrid.wrappers.ImgObsWrapper]",
]


def actions(seeds: range) -> bool:
    """Each cell is the share of the way from random to the expert: median (worst)."""
    print_header("Task", *(algo.lower() for algo in ALGOS))
    all_met = True
    for env_id, expert in EXPERTS.items():
        uniform = torchgail.NetworkPolicy(torchgail.Spaces.of(gym.make(env_id)))
        low, high = (torchgail.evaluate(x, env_id, episodes=300).mean for x in (uniform, expert))
        cells = []
        for algo in ALGOS:
            shares = []
            for seed in seeds:
                demos = torchgail.record_demonstrations(
                    expert, env_id, episodes=EPISODES, seed=seed
                )
                with getattr(torchgail, f"{algo}Trainer")(env_id, demos, seed=seed) as trainer:
                    score = torchgail.evaluate(trainer.train().policy, env_id, episodes=300).mean
                shares.append((score - low) / (high - low))
            cells.append(f"{np.median(shares):.3f} ({min(shares):.3f})")
            all_met &= algo == "BC" or np.median(shares) >= TARGET_SHARE
        print_row([env_id, *cells])
    return all_met


def doorkey(seeds: range) -> bool:
    def command(*arguments: str) -> None:
        train = Path(__file__).parent.parent / "train.py"
        start = (
            [sys.executable, train]
            if arguments[0] == "train"
            else [Path(sys.executable).with_name("torchgail"), "record"]
        )
        subprocess.run(
            [*start, *DOOR_KEY, *arguments[1:]],
            cwd=Path(__file__).parent,
            check=True,
            capture_output=True,
        )

    print_header("Seed", "Expert", "trpo")
    shares = []
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            expert, demos = "expert=untuned_envs:door_key_expert", f"{folder}/demos.npz"
            command("record", expert, "episodes=100", f"seed={seed}", f"out={demos}")
            command(
                "train",
                "images=false",
                f"demos.path={demos}",
                f"seed={seed}",
                f"hydra.run.dir={folder}/run",
            )
            result = json.loads(Path(folder, "run", "result.json").read_text())
        shares.append(result["return_mean"] / result["expert_return"])
        print_row([seed, f"{result['expert_return']:.3f}", f"{result['return_mean']:.3f}"])
    return bool(np.median(shares) >= 0.9)


class Slow(gym.Wrapper):
    def step(self, action):
        time.sleep(0.005)
        return super().step(action)


def workers(seeds: range) -> bool:
    """Time 20 iterations of a 5 ms environment, from the constructor to `close`."""
    print_header("Environment", "1 worker", "8 workers", "Speed-up", "Same weights")
    all_met = True
    for env_id, iterations in (("CartPole-v1", 20), ("FrozenLake-v1", 10)):
        demos = torchgail.record_demonstrations(
            torchgail.builtin_expert(env_id), env_id, episodes=5
        )
        seconds, weights = [], []
        for count in (1, 8):
            start, sampling = time.perf_counter(), torchgail.Sampling(workers=count)
            with torchgail.TRPOTrainer(
                lambda name=env_id: Slow(gym.make(name)), demos, sampling=sampling
            ) as trainer:
                weights.append(list(trainer.train(iterations).policy.parameters()))
            seconds.append(time.perf_counter() - start)
        is_same, ratio = all(map(torch.equal, *weights)), seconds[0] / seconds[1]
        print_row([env_id, *(f"{x:.1f} s" for x in seconds), f"{ratio:.1f}×", is_same])
        all_met &= is_same and ratio >= TARGET_SPEED_UP
    return all_met


def main() -> int:
    tables = {table.__name__: table for table in (actions, doorkey, workers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=tables)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    torch.set_num_threads(1)
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    results = [tables[name](seeds) for name in options.tables]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
