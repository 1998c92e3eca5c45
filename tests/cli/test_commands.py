from pathlib import Path

import pytest

import torchgail


def test_evaluate_is_exact_or_gives_an_interval(shell):
    result = shell.train("run")
    assert f"sampled actions: {result['return_mean']:.4g} (exact)" in shell.ok("evaluate run")
    played = torchgail.evaluate(
        torchgail.load_policy("run"),
        "FrozenLake-v1",
        episodes=30,
        seed=2,
        deterministic=True,
        exact=False,
    )
    out = shell.ok("evaluate run=run episodes=30 seed=2 deterministic=true")
    assert "{:.4g} (95% interval {:.4g} to {:.4g}".format(played.mean, *played.interval) in out
    Path("run/result.json").unlink()
    assert "resume=" in shell("evaluate run").error


def test_record_writes_once(shell):
    assert "mean return -13.00" in shell.ok("record env=cliffwalking episodes=3")
    before = shell.files(".")
    assert "exists already" in shell("record env=frozenlake").error
    assert shell.files(".") == before
    assert len(torchgail.load_demonstrations("demos.npz", "CliffWalking-v1")) == 39


def test_record_can_train_its_expert(shell):
    lake = "env.id=FrozenLake-v1 +env.kwargs.desc=[SF,HG] +env.kwargs.is_slippery=false"
    out = shell.ok(f"record {lake} expert=train algo=npg iterations=20 gamma=0.9")
    assert "mean return 1.00" in out


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("trian", "Use one of train"),
        ("evaluate", "No run was given"),
        ("evaluate .", "folder of a run"),
        ("evaluate . episodes=0", "1 or more"),
        ("evaluate . episodes=1,2", "several values"),
        ("record", "env=NAME"),
        ("record env=pole", "one of acrobot"),
        ("record env=cartpole episode=2", "Did you mean episodes?"),
        ("record env=cartpole expert=gone", "not a folder"),
        ("record env=cartpole expert=math:absent", "Cannot import"),
        ("record env=cartpole iterations=3", "expert=train"),
        ("report .", "no runs"),
    ],
)
def test_bad_arguments_get_one_line(shell, command, words):
    assert words in shell(command).error
    assert not list(Path().iterdir())
