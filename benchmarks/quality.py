"""The final policy's return, over seeds 0 to 4.

    python benchmarks/quality.py finite variants untuned
    python benchmarks/quality.py public cloning --public FOLDER

FOLDER holds the public demonstration files that docs/benchmarks.md lists.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from tasks import PUBLIC_FILES, Setup, print_header, print_row, public_demos

import torchgail
from torchgail.environments import make_env

SEEDS = range(5)
EVALUATION_SEED = 12_345
ALGORITHMS = ("trpo", "npg", "ppg", "fwpg")
TOY_TEXT = ("frozenlake", "frozenlake8x8", "cliffwalking", "taxi")
VARIANTS = {
    "FrozenLake, a 6x6 map": "env.id=FrozenLake-v1 "
    "+env.kwargs.desc=[SFFFFH,FFHFFF,FFFFHF,FHFFFF,FFFHFF,HFFFFG]",
    "FrozenLake8x8, success rate 0.7": "env.id=FrozenLake8x8-v1 +env.kwargs.success_rate=0.7",
    "FrozenLake8x8, not slippery": "env.id=FrozenLake8x8-v1 +env.kwargs.is_slippery=false",
    "CliffWalkingSlippery-v1": "env.id=CliffWalkingSlippery-v1",
    "Taxi, rainy": "env.id=Taxi-v4 +env.kwargs.is_rainy=true",
    "GridWorld, 20x20 with walls": "env.id=torchgail/GridWorld-v0 +env.kwargs.size=20 "
    "+env.kwargs.walls=0.2",
}
UNTUNED = {
    "Blackjack-v1": "env.id=Blackjack-v1 eval.final_episodes=20000",
    "MiniGrid-Empty-Random-6x6-v0": "env.id=minigrid:MiniGrid-Empty-Random-6x6-v0 iterations=40",
    "Catch, in pixels": "env.id=untuned_envs:Catch-v0 iterations=40",
    "Thermostat, unscaled": "env.id=untuned_envs:Thermostat-v0 iterations=40",
}


def score(setup: Setup, policy: torchgail.Policy) -> float:
    episodes = setup.config["eval"]["final_episodes"] or 100
    return torchgail.evaluate(policy, setup.env, episodes=episodes, seed=EVALUATION_SEED).mean


def outside_expert(setup: Setup) -> object:
    """Return an expert for the environments that have no built-in one."""
    from untuned_envs import EXPERTS

    return EXPERTS.get(setup.config["env"]["id"].split(":")[-1])


def final_return(overrides: str, public: tuple[Path, str, int] | None) -> float:
    torch.set_num_threads(1)
    setup = Setup(*overrides.split())
    expert = public_demos(*public[:2], setup.env, public[2]) if public else outside_expert(setup)
    return score(setup, setup.trainer(expert).train().policy)


def random_return(overrides: str) -> float:
    setup = Setup(*overrides.split())
    spaces = torchgail.Spaces.of(make_env(setup.env))
    return score(setup, torchgail.NetworkPolicy(spaces))


def expert_return(overrides: str) -> float:
    setup = Setup(*overrides.split())
    expert = outside_expert(setup) or torchgail.builtin_expert(make_env(setup.env))
    if isinstance(expert, torchgail.Policy):
        return score(setup, expert)
    episodes = setup.config["eval"]["final_episodes"] or 100
    return torchgail.record_demonstrations(expert, setup.env, episodes=episodes).mean_return


class Tables:
    def __init__(self, pool: ProcessPoolExecutor, public: Path | None, only: list[str]) -> None:
        self.pool, self.folder, self.only = pool, public, only
        self.returns = cache(self._returns)

    def _returns(self, overrides: str, public: tuple[Path, str, int] | None = None) -> list[float]:
        jobs = [f"{overrides} seed={seed}" for seed in SEEDS]
        return list(self.pool.map(final_return, jobs, [public] * len(jobs)))

    def chosen(self, names: object) -> list[str]:
        return [name for name in names if not self.only or any(x in name for x in self.only)]

    def finite(self) -> None:
        algorithms = (*ALGORITHMS, "trpo_reg")
        print_header("Worst seed, exact", "Expert", *algorithms)
        for task in self.chosen(TOY_TEXT):
            worst = [min(self.returns(f"env={task} algo={algo}")) for algo in algorithms]
            print_row([task, *(f"{x:.3f}" for x in (expert_return(f"env={task}"), *worst))])

    def variants(self) -> None:
        print_header("Untuned, exact", "Expert", "trpo, worst seed", "Shortfall")
        for name in self.chosen(VARIANTS):
            expert, worst = expert_return(VARIANTS[name]), min(self.returns(VARIANTS[name]))
            print_row(
                [name, f"{expert:.3f}", f"{worst:.3f}", f"{(expert - worst) / abs(expert):.1%}"]
            )

    def untuned(self) -> None:
        print_header("Distance recovered, median (worst)", "Random", "Expert", *ALGORITHMS)
        for name in self.chosen(UNTUNED):
            low, high = random_return(UNTUNED[name]), expert_return(UNTUNED[name])
            cells = [f"{low:.2f}", f"{high:.2f}"]
            for algo in ALGORITHMS:
                share = (np.array(self.returns(f"{UNTUNED[name]} algo={algo}")) - low) / (
                    high - low
                )
                cells.append(f"{np.median(share):.0%} ({share.min():.0%})")
            print_row([name, *cells])

    def public(self) -> None:
        columns = [(algo, 1) for algo in ALGORITHMS[:2]] + [(algo, 10) for algo in ALGORITHMS]
        print_header("Median (worst)", *(f"{algo}, {count}" for algo, count in columns))
        for task in self.chosen(PUBLIC_FILES):
            returns = (self.from_episodes(task, *column) for column in columns)
            print_row([task, *(f"{np.median(r):.1f} ({min(r):.1f})" for r in returns)])

    def cloning(self) -> None:
        columns = [(algo, count) for count in (1, 4, 10) for algo in ("bc", "trpo")]
        print_header("Median", "Expert", "Random", *(f"{algo}, {n}" for algo, n in columns))
        for task in self.chosen((*TOY_TEXT, *PUBLIC_FILES)):
            if task in PUBLIC_FILES:
                env = Setup(f"env={task}").env
                expert = public_demos(self.folder, task, env, 100).mean_return
            else:
                expert = expert_return(f"env={task}")
            medians = (np.median(self.from_episodes(task, *column)) for column in columns)
            print_row(
                [task, *(f"{x:.3g}" for x in (expert, random_return(f"env={task}"), *medians))]
            )

    def from_episodes(self, task: str, algo: str, episodes: int) -> list[float]:
        if task in PUBLIC_FILES:
            return self.returns(f"env={task} algo={algo}", (self.folder, task, episodes))
        return self.returns(f"env={task} algo={algo} demos.episodes={episodes}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    tables = ["finite", "variants", "untuned", "public", "cloning"]
    parser.add_argument("tables", nargs="+", choices=tables)
    parser.add_argument("--public", type=Path, help="the folder of public demonstrations")
    parser.add_argument("--only", nargs="+", default=[], help="parts of the wanted rows' names")
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()
    if args.public is None and {"public", "cloning"} & set(args.tables):
        parser.error("these tables need --public FOLDER")
    with ProcessPoolExecutor(args.workers, get_context("spawn")) as pool:
        printer = Tables(pool, args.public, args.only)
        for table in args.tables:
            getattr(printer, table)()


if __name__ == "__main__":
    main()
