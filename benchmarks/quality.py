"""The final policy's return, over seeds 0 to 4.

    python benchmarks/quality.py finite variants stochastic paper untuned drift cloning
    python benchmarks/quality.py public ablations picture --public FOLDER

FOLDER holds the demonstration files that docs/benchmarks.md lists.
"""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from demonstration_curve import draw_curve
from tasks import PUBLIC_FILES, Setup, print_header, print_row, public_demos

import torchgail
from torchgail.analysis.comparison import Evaluate
from torchgail.environments import make_env
from torchgail.finite.outcomes import legal_table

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
    "MiniGrid-Empty-Random-6x6-v0": (
        "env.id=minigrid:MiniGrid-Empty-Random-6x6-v0 iterations=80 images=false"
    ),
    "Catch, in pixels": "env.id=untuned_envs:Catch-v0 iterations=80 images=false",
    "Thermostat, unscaled": "env.id=untuned_envs:Thermostat-v0 iterations=80",
}
ABLATIONS = {
    "Defaults": "",
    "No cloned start or prior": "warm_start=false prior=0",
    "No replay": "sampling.memory=1 q.replayed=0",
    "No smoothing": "regularizer.noise=0 regularizer.smoothness=0",
    "Endings not calibrated": "ascent.calibrate_endings=false",
    "No averaging": "algo.weight_averaging=0",
}
EPISODES = (1, 4, 10)
RANDOM_ACTIONS = 0.3  # Of the stochastic expert.


def score(setup: Setup, policy: torchgail.Policy) -> float:
    episodes = setup.config["eval"]["final_episodes"]
    return torchgail.evaluate(policy, setup.env, episodes=episodes, seed=EVALUATION_SEED).mean


def outside_expert(setup: Setup) -> object:
    """Return an expert for the environments that have no built-in one."""
    from untuned_envs import EXPERTS

    return EXPERTS.get(setup.config["env"]["id"].split(":")[-1])


def drifting_expert(observation: np.ndarray) -> int:
    """Balance the pole on a cart that keeps rolling, and so mostly runs off the track."""
    _, velocity, angle, spin = observation
    return int(0.2 * (velocity - 0.299) + angle + 0.3 * spin > 0)


def drifting_demos(seed: int) -> torchgail.Demonstrations:
    return torchgail.record_demonstrations(drifting_expert, "CartPole-v1", episodes=10, seed=seed)


def measure(folder: Path | None, overrides: str, teacher: str, seed: int) -> float:
    """Train once. `teacher` is empty, `drifting`, `stochastic`, or a public file and a count."""
    torch.set_num_threads(1)
    setup = Setup(*overrides.split(), f"seed={seed}")
    if teacher == "stochastic":
        planned = torchgail.builtin_expert(setup.env).table()
        legal = legal_table(make_env(setup.env))
        legal = np.ones_like(planned) if legal is None else legal
        expert = (1 - RANDOM_ACTIONS) * planned + RANDOM_ACTIONS * legal / legal.sum(1)[:, None]
        return Evaluate(setup.env).measure(setup.trainer(expert).train())["eval/occupancy_tv"]
    expert = drifting_demos(seed) if teacher == "drifting" else outside_expert(setup)
    if " " in teacher:  # Each seed has episodes of its own.
        task, episodes = teacher.split()
        expert = public_demos(folder, task, setup.env, int(episodes), first=10 * seed)
    return score(setup, setup.trainer(expert).train().policy)


def spread(returns: list[float], style: str = ".1f") -> str:
    return f"{np.median(returns):{style}} ({min(returns):{style}})"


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
    def __init__(self, pool: ProcessPoolExecutor, args: argparse.Namespace) -> None:
        self.pool, self.folder, self.only, self.log = pool, args.public, args.only, args.log
        self.known = json.loads(self.log.read_text()) if self.log and self.log.exists() else {}

    def returns(self, overrides: str, teacher: str = "") -> list[float]:
        if (key := " ".join([*overrides.split(), teacher])) not in self.known:
            self.known[key] = list(
                self.pool.map(partial(measure, self.folder, overrides, teacher), SEEDS)
            )
            if self.log:
                self.log.write_text(json.dumps(self.known))
        return self.known[key]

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

    def stochastic(self) -> None:
        print_header("Total variation, worst seed", *ALGORITHMS)
        for task in self.chosen((*TOY_TEXT, "garnet")):
            found = (self.returns(f"env={task} algo={algo}", "stochastic") for algo in ALGORITHMS)
            print_row([task, *(f"{max(x):.3f}" for x in found)])

    def paper(self) -> None:
        algorithms = ("trpo", "trpo_reg", "npg", "ppg", "fwpg")
        print_header("Median (worst), exact", *algorithms)
        found = (self.returns(f"preset=paper algo={algo}") for algo in algorithms)
        print_row(["frozenlake8x8", *(spread(x, ".3f") for x in found)])

    def drift(self) -> None:
        shown = torchgail.Demonstrations.concatenate([drifting_demos(seed) for seed in SEEDS])
        print_header("Median (worst)", "Expert", "Its falls", "bc", "trpo")
        found = (self.returns(f"env=cartpole algo={algo}", "drifting") for algo in ("bc", "trpo"))
        falls = f"{shown.terminations.sum()} of {shown.num_episodes}"
        print_row(["cartpole", f"{shown.mean_return:.1f}", falls, *map(spread, found)])

    def public(self) -> None:
        columns = [(algo, count) for count in (1, 10) for algo in ("trpo", "npg", "bc")]
        print_header("Median (worst)", *(f"{algo}, {count}" for algo, count in columns))
        for task in self.chosen(PUBLIC_FILES):
            print_row([task, *(spread(self.from_episodes(task, *column)) for column in columns)])
        print_header("Median (worst)", "ppg, 1", "fwpg, 1")
        for task in self.chosen(["lunarlander"]):
            print_row([task, *(spread(self.from_episodes(task, x, 1)) for x in ("ppg", "fwpg"))])

    def ablations(self) -> None:
        tasks = self.chosen(["lunarlander", "acrobot"])
        print_header("trpo, 1 episode, median (worst)", *tasks)
        for name, change in ABLATIONS.items():
            print_row([name, *(spread(self.from_episodes(x, "trpo", 1, change)) for x in tasks)])

    def cloning(self) -> None:
        columns = [(algo, count) for count in EPISODES for algo in ("bc", "trpo", "npg")]
        print_header("Median, exact", "Expert", *(f"{algo}, {n}" for algo, n in columns))
        for task in self.chosen((*TOY_TEXT, "gridworld", "garnet")):
            medians = (np.median(self.from_episodes(task, *column)) for column in columns)
            print_row([task, *(f"{x:.3g}" for x in (expert_return(f"env={task}"), *medians))])

    def picture(self) -> None:
        panels = {}
        for task in ("lunarlander", "mountaincar", "frozenlake8x8", "taxi"):
            setup = Setup(f"env={task}")
            if task in PUBLIC_FILES:
                expert = public_demos(self.folder, task, setup.env, 100).mean_return
            else:
                expert = expert_return(f"env={task}")
            sides = (
                [self.from_episodes(task, algo, n) for n in EPISODES] for algo in ("trpo", "bc")
            )
            panels[setup.config["env"]["id"]] = (expert, *sides)
        draw_curve(Path(__file__).parents[1] / "docs/images/demonstrations.png", EPISODES, panels)

    def from_episodes(self, task: str, algo: str, episodes: int, change: str = "") -> list[float]:
        if task in PUBLIC_FILES:
            return self.returns(f"env={task} algo={algo} {change}", f"{task} {episodes}")
        return self.returns(f"env={task} algo={algo} demos.episodes={episodes}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    tables = ["finite", "variants", "stochastic", "paper", "untuned", "drift", "cloning"]
    tables += (with_files := ["public", "ablations", "picture"])
    parser.add_argument("tables", nargs="+", choices=tables)
    parser.add_argument("--public", type=Path, help="the folder of public demonstrations")
    parser.add_argument("--only", nargs="+", default=[], help="parts of the wanted rows' names")
    parser.add_argument("--log", type=Path, help="a JSON file that keeps finished cells")
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()
    if args.public is None and set(with_files) & set(args.tables):
        parser.error("these tables need --public FOLDER")
    with ProcessPoolExecutor(args.workers, get_context("spawn")) as pool:
        printer = Tables(pool, args)
        for table in args.tables:
            getattr(printer, table)()


if __name__ == "__main__":
    main()
