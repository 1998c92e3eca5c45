"""Factories, wrappers, workers and single instances on the command line."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import yaml

from tests.own_envs import Tracked

SMALL = "iterations=3 warm_start=false prior=0 sampling.steps=32 sampling.random_steps=32"
STACK = "{_target_: gymnasium.wrappers.FrameStackObservation, stack_size: 3}"
DOUBLE = (
    "{_target_: gymnasium.wrappers.TransformReward, "
    "func: {_target_: tests.cli.test_own_environment.times, _partial_: true, factor: 2}}"
)


def times(reward, factor):
    return factor * reward


def failing(fault):
    kwargs = f"env.kwargs.fault={fault} env.kwargs.trigger={Path('trigger').absolute()}"
    return f"env.id=tests.own_envs:Failing {kwargs} demos.path=demos.npz"


def test_every_command_rebuilds_the_wrapped_environment(shell):
    shell.ok("record env=cartpole episodes=2")
    env = f"env=cartpole 'env.wrappers=[{STACK},gymnasium.wrappers.FlattenObservation,{DOUBLE}]'"
    shell.train("run", f"{env} demos.path=demos.npz {SMALL}")
    shell.ok("train resume=run iterations=4")
    assert "Return on" in shell.ok("evaluate run episodes=1")
    shell.ok("record expert=run episodes=1 out=again.npz")
    with np.load("again.npz") as recorded:
        assert (recorded["observations"].shape[1], set(recorded["rewards"])) == (12, {2})


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("env.wrappers=gymnasium.wrappers.FlattenObservation", "must be a list"),
        ("env.wrappers=[gymnasium.wrappers.Nothing]", "Cannot import env.wrappers"),
        ("env.wrappers=[gymnasium.wrappers.FrameStackObservation]", "stack_size"),
        ("env.id=os:getcwd", "Expected a gymnasium.Env"),
    ],
)
def test_a_bad_wrapper_or_factory_is_explained(shell, argument, cause):
    assert cause in shell(f"train env=cartpole {argument}").error


def test_one_chain_never_has_a_second_instance_open(shell):
    Tracked.open_now = Tracked.most_open = 0
    env = "env.id=tests.own_envs:Tracked sampling.chains=1"
    shell.ok(f"record {env} episodes=2")
    shell.ok(f"record {env} expert=train iterations=2 episodes=1 out=trained.npz")
    shell.train("run", f"{env} demos.path=demos.npz {SMALL}")
    shell.train("cloned", f"{env} demos.path=demos.npz algo=bc")
    shell.ok("train resume=run iterations=4")
    shell.ok("evaluate run episodes=3")
    assert (Tracked.most_open, Tracked.open_now) == (1, 0)


@pytest.mark.parametrize(
    ("fault", "workers", "cause"),
    [("exit", 2, "A worker died"), ("no_reward", 1, "the reward nan")],
)
def test_a_failing_environment_gives_an_error_and_a_run_that_resumes(shell, fault, workers, cause):
    shell.ok("record env=cartpole episodes=1")
    shell.train("run", f"{failing(fault)} {SMALL} sampling.workers={workers}")
    Path("trigger").touch()
    error = shell("train resume=run iterations=6").error
    assert cause in error
    assert "resume=run" in error
    assert not multiprocessing.active_children()
    shell.ok("report run")
    Path("trigger").unlink()
    shell.ok("train resume=run iterations=6")
    assert shell.result("run")["iterations"] == 6


def test_an_earlier_run_keeps_the_demonstrations_that_the_check_would_refuse(shell):
    shell.ok("record env=frozenlake")
    shell.train("run", "env.id=FrozenLake8x8-v1 demos.path=demos.npz demos.check=false")
    config = yaml.safe_load(Path("run/config.yaml").read_text())
    del config["demos"]["check"]
    config["origin"]["format_version"] = 2
    Path("run/config.yaml").write_text(yaml.safe_dump(config))
    shell.ok("train resume=run iterations=5")
    assert shell.result("run")["iterations"] == 5


def processes_in(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            found += [process] * ((process / "cwd").resolve(strict=True) == folder)
        except OSError:
            continue
    return [process for process in found if int(process.name) != os.getpid()]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Reads /proc.")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_worker_outlives_a_run_that_is_stopped(shell, tmp_path, number):
    shell.ok("record env=cartpole episodes=1")
    root = Path(__file__).parents[2]
    arguments = f"{failing('hang')} sampling.workers=3 hydra.run.dir=run iterations=100000"
    run = subprocess.Popen(
        [sys.executable, root / "train.py", *arguments.split()],
        env=os.environ | {"PYTHONPATH": str(root)},
        start_new_session=True,
    )
    while not Path("run/checkpoint.pt").exists():
        assert run.poll() is None
        time.sleep(0.1)
    time.sleep(1)
    if number == signal.SIGKILL:
        Path("trigger").touch()  # The workers are then stuck in a step.
        time.sleep(0.5)
    assert len(processes_in(tmp_path)) >= 4
    os.killpg(run.pid, number)
    assert run.wait() == (-number if number == signal.SIGKILL else 128 + number)
    for _ in range(100):
        time.sleep(0.1 * bool(processes_in(tmp_path)))
    assert not processes_in(tmp_path)
