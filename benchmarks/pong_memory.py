"""Record 20,000 steps of Pong, or train on them and watch the memory. Linux only.

images.py runs each in a process of its own. Random play stands in for an expert.
"""

import re
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
from gymnasium.wrappers import AtariPreprocessing, FrameStackObservation
from tasks import print_header, print_row

import torchgail

STEPS, LIMIT_GB, SLACK_GB = 20_000, 3.0, 0.05


def pong() -> gym.Env:
    game = AtariPreprocessing(gym.make("ale_py:ALE/Pong-v5", frameskip=1))
    return FrameStackObservation(game, 4)


def gigabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) * 1024 / 1e9


def record(folder: Path) -> None:
    rng = np.random.default_rng(0)
    demos = torchgail.record_demonstrations(
        lambda _: rng.integers(6), pong, episodes=1, min_steps=STEPS
    )
    demos.save(folder / "demos.npz")


def train(folder: Path) -> None:
    torch.set_num_threads(1)
    trainer = torchgail.TRPOTrainer(pong, torchgail.load_demonstrations(folder / "demos.npz", pong))
    print_header("Steps", "Replay", "Memory", "Peak", "Checkpoint", "Seconds")
    replay, memory = trainer.dynamics.replay, []
    for _ in range(4):
        trainer.save_checkpoint(path := folder / "checkpoint.pt")
        memory.append(gigabytes("VmRSS"))
        sizes = (f"{x:.2f} GB" for x in (memory[-1], gigabytes("VmHWM")))
        counts = f"{trainer.env_steps:,}", f"{replay.size / replay.capacity:.0%}"
        print_row(
            [*counts, *sizes, f"{path.stat().st_size / 1e6:.0f} MB", f"{trainer.train_seconds:.0f}"]
        )
        if len(memory) < 4:
            trainer.train(-(-STEPS // trainer.settings.sampling.steps))
    sys.exit(gigabytes("VmHWM") > LIMIT_GB or memory[-1] > memory[1] + SLACK_GB)


if __name__ == "__main__":
    {"record": record, "train": train}[sys.argv[1]](Path(sys.argv[2]))
