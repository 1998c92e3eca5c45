"""What the benchmarks share: the public demonstrations, and trainers as `train.py` builds them."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from hydra import compose, initialize_config_module
from omegaconf import OmegaConf

from torchgail import Demonstrations, load_demonstrations
from torchgail.cli.building import AnyTrainer, build_expert, build_trainer
from torchgail.cli.config import Config
from torchgail.cli.env_section import env_source
from torchgail.cli.overrides import hydra_arguments
from torchgail.environments import EnvSource

PUBLIC_FILES = {
    "cartpole": "sb2_expert_cartpole.npz",
    "acrobot": "sail_StableAcrobot-v1.npz",
    "mountaincar": "sail_MountainCar-v0.npz",
    "lunarlander": "lunarlander_dqn.npz",
}


class Setup:
    """A command line's config, environment and trainer, without its run folder."""

    def __init__(self, *overrides: str) -> None:
        arguments, _ = hydra_arguments(list(overrides))
        with initialize_config_module("torchgail.conf", version_base="1.3"):
            composed: Any = OmegaConf.to_container(compose("config", arguments))
        self.config: Config = composed
        self.env: EnvSource = env_source(self.config["env"])

    def trainer(self, expert: Any = None) -> AnyTrainer:
        if expert is None:
            expert, _ = build_expert(self.config, self.env)
        return build_trainer(self.config, self.env, expert)


def public_demos(
    folder: Path, task: str, env: EnvSource, episodes: int, first: int = 0
) -> Demonstrations:
    """Return consecutive episodes of a public file, from episode `first` on."""
    name = PUBLIC_FILES.get(task, f"minatar_{task}.npz")
    demos = load_demonstrations(folder / name, env, verbose=False)
    return demos[first : first + episodes]


def geometric_mean(ratios: Iterable[float]) -> float:
    return float(np.exp(np.mean(np.log(list(ratios)))))


def print_header(*titles: str) -> None:
    print()
    print_row(titles)
    print_row(["---"] * len(titles))


def print_row(cells: Sequence[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
