import errno
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import torchgail
from torchgail.cli.run_folder import RunFolder


class Killed(BaseException):
    """Passes every handler, as SIGKILL would."""


@pytest.fixture
def before_step(monkeypatch):
    """Arrange for something to happen, once, just before an iteration."""

    def arrange(iteration, event):
        step, pending = torchgail.Trainer.step, [event]

        def interrupted_step(trainer):
            if trainer.iteration + 1 == iteration and pending:
                pending.pop()()
            return step(trainer)

        monkeypatch.setattr(torchgail.Trainer, "step", interrupted_step)

    return arrange


def die(*_):
    raise Killed


def assert_same_run(shell, one, other):
    assert shell.weights(one) == shell.weights(other)
    assert shell.curves(one) == shell.curves(other)
    assert shell.result(one) | {"train_seconds": 0} == shell.result(other) | {"train_seconds": 0}


@pytest.mark.parametrize(
    "choice",
    [
        "log.gap=true reward=table",
        "env=cartpole demos.path=demos.npz sampling.steps=64",
        "env=cartpole demos.path=demos.npz regularizer=concave reward.hidden=[2] cloning.epochs=1",
        "preset=theorem reward=table algo=npg ascent.steps=2",
    ],
)
def test_a_killed_run_resumes_to_the_same_end(shell, before_step, choice):
    shell.ok("record env=cartpole episodes=1")
    shell.train("whole", f"{choice} checkpoint.every=2")
    before_step(4, die)  # Iteration 3 is logged by then, but not saved.
    with pytest.raises(Killed):
        shell.train("cut", f"{choice} checkpoint.every=2")
    assert "at iteration 2 of 4" in shell.ok("train resume=cut hydra.run.dir=cut")
    assert_same_run(shell, "whole", "cut")


def test_a_run_killed_before_its_first_checkpoint_resumes(shell, monkeypatch):
    shell.train("whole")
    with monkeypatch.context() as patch:
        patch.setattr(torchgail.Checkpoint, "save", die)
        with pytest.raises(Killed):
            shell.train("cut")
    shell.ok("train resume=cut")
    assert_same_run(shell, "whole", "cut")
    assert not Path("outputs").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_exits(shell, before_step, number):
    before_step(3, lambda: signal.raise_signal(number))
    outcome = shell(f"train {shell.quick} hydra.run.dir=run checkpoint.every=99")
    assert outcome.status == 128 + number
    assert "resume=run" in outcome.err
    assert not Path("run/result.json").exists()
    assert "at iteration 3 of 4" in shell.ok("train resume=run")


def test_a_finished_run_stays_as_it_is_or_goes_on(shell):
    shell.train("run")
    before = shell.files("run")
    assert "already finished" in shell.ok("train resume=run")
    assert "seed cannot be set" in shell("train resume=run seed=1").error
    assert "iterations=4 or more" in shell("train resume=run iterations=2").error
    with RunFolder(Path("run")).locked():
        assert "Another process" in shell("train resume=run iterations=6").error
    assert shell.files("run") == before
    shell.ok("train resume=run iterations=6")
    shell.train("long", "iterations=6")
    assert_same_run(shell, "run", "long")


def test_resume_refuses_what_it_cannot_continue(shell):
    assert "Give the folder of a run" in shell("train resume=nowhere").error
    shell.ok("record env=frozenlake")
    shell.train("run", "demos.path=demos.npz")
    checkpoint = Path("run/checkpoint.pt")
    checkpoint.write_bytes(checkpoint.read_bytes()[:-100])
    assert "damaged" in shell("train resume=run iterations=6").error
    Path("demos.npz").unlink()
    shell.ok("record env=frozenlake seed=1")
    assert "demonstrations have changed" in shell("train resume=run iterations=6").error
    assert shell.result("run")["iterations"] == 4


def test_a_full_disk_leaves_the_last_checkpoint(shell, before_step, monkeypatch):
    def fail(file, *_, **__):
        file.write(b"half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    write_array = np.lib.format.write_array
    before_step(3, lambda: monkeypatch.setattr(np.lib.format, "write_array", fail))
    assert "No space left" in shell(f"train {shell.quick} hydra.run.dir=run").error
    monkeypatch.setattr(np.lib.format, "write_array", write_array)
    assert "at iteration 2 of 4" in shell.ok("train resume=run")
    assert not Path("run/error.txt").exists()


@pytest.mark.slow
@pytest.mark.parametrize("choice", ["iterations=300", "env=cartpole iterations=60 eval.every=20"])
def test_sigkill_and_resume_give_the_same_run(shell, choice):
    shell.train("whole", choice)
    script = Path(__file__).parents[2] / "train.py"
    command = [sys.executable, script, *f"{shell.quick} {choice} hydra.run.dir=cut".split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert any("30%" in line for line in process.stdout)
        time.sleep(0.03)
        process.kill()
    assert not Path("cut/result.json").exists()
    shell.ok("train resume=cut")
    assert_same_run(shell, "whole", "cut")
