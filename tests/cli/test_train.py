import json
import pkgutil
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import yaml

import torchgail
from torchgail.cli.main import COMMANDS

OWN_PARTS = """
from dataclasses import dataclass
import warnings
import gymnasium as gym
from torch import nn
import torchgail

@dataclass(kw_only=True, eq=False)
class Leaning(torchgail.SimplexStep):
    action: int
    def target(self, values, step_size):
        warnings.warn("two\\nlines")
        return values.log_probs.exp() * 0 + nn.functional.one_hot(
            values.inputs.new_tensor(self.action).long(), 2
        )

class Broken(torchgail.SimplexStep):
    def target(self, values, step_size):
        return values.q_values * float("nan")

@dataclass(kw_only=True, eq=False)
class Sparse(torchgail.Regularizer):
    weight: float = 1.0
    def penalty(self, point):
        return self.weight * point.values.abs().mean()

def linear(spaces, bias=True):
    return nn.Linear(4, spaces.num_actions, bias)

def features(width):
    return nn.Linear(4, width)

if "OwnPole-v0" not in gym.registry:
    gym.register("OwnPole-v0", "gymnasium.envs.classic_control:CartPoleEnv", max_episode_steps=20)

def flat(point):
    return 0 * point.values.sum()

def push_left(observation):
    return 0
"""


def test_a_run_leaves_its_results_and_equals_the_python_api(shell):
    out = shell.ok("train env=frozenlake iterations=20 seed=3")
    (folder,) = Path("outputs").iterdir()
    result, env = shell.result(folder), gym.make("FrozenLake-v1")
    trainer = torchgail.TRPOTrainer(env, torchgail.builtin_expert(env), seed=3, iterations=20)
    np.testing.assert_array_equal(
        torchgail.load_policy(folder).table(), trainer.train().policy.table()
    )
    np.testing.assert_array_equal(torchgail.load_reward(folder).table(), trainer.reward.table())
    assert (result["env_id"], result["algo"], result["seed"]) == ("FrozenLake-v1", "trpo", 3)
    assert (result["return_mean"], result["return_std"]) == torchgail.evaluate(trainer.policy, env)[
        :2
    ]
    assert result["expert_return"] == pytest.approx(0.74, abs=0.005)
    assert result["env_steps"] == trainer.env_steps
    assert result["gap"] >= 0
    assert result["return_loss_bound"] == 2 * result["occupancy_tv"] / (1 - result["gamma"])
    assert f"{result['return_mean']:.4g}" in out
    assert "100%" in out
    assert (folder / "grid.png").read_bytes().startswith(b"\x89PNG")
    curves = shell.curves(folder)
    assert [step for step, _ in curves["train/kl"]] == list(range(1, 21))
    assert curves["eval/occupancy_tv"][-1] == (20, pytest.approx(result["occupancy_tv"]))
    assert {"eval/return", "eval/expert_return", "train/objective", "train/entropy"} < set(curves)


@pytest.mark.parametrize("algo", ["ppg", "fwpg", "trpo_reg", "npg"])
def test_each_algo_runs(shell, algo):
    assert shell.train("run", f"algo={algo} iterations=1")["algo"] == algo


@pytest.mark.parametrize("choice", ["algo=bc demos.episodes=2 ascent.steps=1", "q=critic"])
def test_figures_are_exact_where_training_uses_no_model(shell, choice):
    result = shell.train("run", choice)
    assert (result["eval_episodes"], result["gap"]) == (0, None)
    assert 0 < result["occupancy_tv"] < 1


def test_options_reach_a_class_that_the_trainer_picks(shell):
    shell.train("run", "regularizer.mu=0.25 reward.hidden=[5] algo.step_size=0.5 ascent.steps=1")
    config = yaml.safe_load(Path("run/config.yaml").read_text())
    assert (config["regularizer"]["mu"], config["algo"]["step_size"]) == (0.25, 0.5)
    assert torchgail.load_reward("run").options["hidden"] == [5]
    assert None not in [*config["ascent"].values(), *config["sampling"].values(), config["gamma"]]


def test_the_theorem_preset_writes_its_assumptions_and_can_track_the_gap(shell):
    result = shell.train("run", "preset=theorem reward=table ascent.steps=2 log.gap=true")
    assert json.loads(Path("run/assumptions.json").read_text())
    assert shell.curves("run")["gap/last"][-1] == (4, pytest.approx(result["gap"]))
    assert result["gap_is_lower_bound"] is False


def test_watching_more_closely_does_not_change_the_weights(shell):
    shell.train("rarely", "eval.every=9 log.every=9 checkpoint.every=9 log.progress=false")
    shell.train("often", "eval.every=1 log.every=1 log.gap=true log.assumptions=true")
    assert shell.weights("rarely") == shell.weights("often")
    assert [len(shell.curves(run)["train/kl"]) for run in ("rarely", "often")] == [1, 4]


def test_own_parts_come_from_the_working_directory(shell, monkeypatch):
    Path("project").mkdir()
    monkeypatch.chdir("project")
    Path("mine.py").write_text(OWN_PARTS)
    shell.ok("record env.id=mine:OwnPole-v0 expert=mine:push_left 'out=démo (1).npz'")
    outcome = shell(
        f"train {shell.quick} hydra.run.dir=run env.id=mine:OwnPole-v0 'demos.path=démo (1).npz' "
        "algo._target_=mine.Leaning +algo.action=1 algo.fit_rate=0.5 "
        "algo.weight_averaging=0 cloning.epochs=1 sampling.steps=64 "
        "policy._target_=mine.linear +policy.bias=true reward._target_=mine.linear "
        "encoder._target_=mine.features +encoder.width=3 "
        "regularizer._target_=mine.Sparse +regularizer.weight=0.1"
    )
    assert (outcome.status, outcome.err) == (0, "Warning: two lines\n")
    assert shell.result("run")["algo"] == "leaning"
    monkeypatch.chdir("..")
    shell.ok("train resume=project/run iterations=5")
    shell.ok("record expert=project/run episodes=1")
    assert torchgail.load_demonstrations("demos.npz", "CartPole-v1").actions.mean() > 0.8


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("iteration=3", "Did you mean iterations?"),
        ("+typo=1", "no key typo"),
        ("+ascent.stps=1", "Did you mean ascent.steps?"),
        ("algo=trop", "Choose one of bc, fwpg"),
        ("algo.damping=1", "TRPO has no option algo.damping"),
        ("seed=abc", "seed is 'abc'"),
        ("seed=0,1", "Add -m"),
        ("gamma=1", "below 1"),
        ("algo.step_size=-1", "algo.step_size is -1"),
        ("demos=file.npz", "demos"),
        ("trpo", "key=value"),
        ("seed=${absent}", "'absent' not found"),
        ("env.kwargs.size=3", "unexpected keyword argument 'size'"),
        ("q.trace=0.5 q=critic", "q.trace applies only to a continuous"),
        ("sampling.steps=1e11", "sampling.steps is"),
        ("sampling.steps=100000000000", "16,777,216"),
        ("policy=mlp policy.hidden=[100000,100000]", "past the limit"),
        ("algo=bc ascent.stepz=3", "Did you mean ascent.steps?"),
        ("algo=bc q.trase=1", "Did you mean q.trace?"),
        ("seed=[1", "quotes and brackets"),
        ("env.id=Nowhere-v0", "Nowhere-v0"),
        ("env.id=Pendulum-v1", "needs Discrete, Multi"),
        ("+env.kwargs.map_name=null", "new map each time"),
        ("demos.subsample=2", "demos.episodes"),
        ("algo._target_=absent.Step", "No module named 'absent'"),
        ("algo._target_=torchgail.L2", "torchgail.PolicyStep"),
        ("resume=nowhere --experimental-rerun=x", "unpickle"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(shell, arguments, words):
    assert words in shell(f"train {arguments}" + " env=frozenlake" * ("--" not in arguments)).error
    assert not list(Path().iterdir())


def test_the_trainer_is_built_and_the_expert_recorded_once(shell, monkeypatch):
    calls = []
    for name in ("demos.recording.play_episodes", "trainers.assembly.resolve"):
        original = pkgutil.resolve_name(f"torchgail.{name}")
        monkeypatch.setattr(
            f"torchgail.{name}", lambda *a, f=original, **k: calls.append(f.__name__) or f(*a, **k)
        )
    shell.train("run", "env=blackjack regularizer.mu=0.1")
    assert calls == ["play_episodes", "resolve"]


def test_the_reward_step_takes_your_objective_and_optimiser_by_name(shell):
    Path("mine.py").write_text(OWN_PARTS)
    shell.train("run", "ascent.objective=mine.flat ascent.optimizer=torch.optim.SGD reward=table")
    shell.ok("train resume=run iterations=5")
    assert not torchgail.load_reward("run").table().any()


def test_hydras_own_features_see_the_keys(shell):
    Path("my/experiment").mkdir(parents=True)
    Path("my/experiment/short.yaml").write_text("# @package _global_\niterations: 2")
    Path("my/experiment/shorter.yaml").write_text("# @package _global_\niterations: 1")
    Path("my/mine.yaml").write_text("defaults: [config, experiment: short]")
    shell.ok(
        "train --config-dir my --config-name mine experiment=shorter seed=3 "
        "hydra.run.dir=${hydra.job.override_dirname}"
    )
    assert shell.result("experiment=shorter,seed=3")["iterations"] == 1


def test_an_environment_without_an_expert_points_to_recording(shell):
    Path("mine.py").write_text(OWN_PARTS)
    error = shell("train env.id=mine:OwnPole-v0").error
    assert "demos.path" in error
    assert "torchgail record" in error


def test_divergence_saves_no_policy(shell):
    Path("mine.py").write_text(OWN_PARTS)
    assert "NaN" in shell(f"train {shell.quick} algo._target_=mine.Broken hydra.run.dir=run").error
    assert not {"policy.npz", "result.json"} & {file.name for file in Path("run").iterdir()}


def test_a_new_run_never_touches_another(shell):
    shell.train("run", "hydra.output_subdir=.hydra")
    before = shell.files("run")
    for extra in ("", "hydra.output_subdir=.hydra"):
        assert "already holds a run" in shell(f"train seed=1 hydra.run.dir=run {extra}").error
    assert shell.files("run") == before


def test_help_imports_neither_torch_nor_matplotlib():
    script = (
        "import sys; from torchgail.cli.main import COMMANDS, main\n"
        "assert not any(main([*command.split(), '--help']) for command in ['', *COMMANDS])\n"
        "assert not {'torch', 'matplotlib'} & set(sys.modules)"
    )
    out = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert all(f"torchgail {command}" in out for command in COMMANDS)
