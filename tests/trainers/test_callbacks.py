import sys

import gymnasium as gym
import numpy as np
import pytest

import torchgail
from torchgail import Checkpoint, Evaluate, InputError, ProgressBar, TensorBoardLog

LAKE = "FrozenLake-v1"


def lake_trainer(env=LAKE, **options):
    return torchgail.TRPOTrainer(env, torchgail.builtin_expert(gym.make(LAKE)), **options)


def test_a_callback_sees_what_is_logged_and_can_stop(tmp_path):
    seen = []

    def watch(trainer, stats):
        seen.append(stats.metrics)
        if "eval/return" in stats.metrics:
            trainer.stop()

    log, checkpoint = TensorBoardLog(tmp_path), Checkpoint(tmp_path / "saved", every=99)
    trainer = lake_trainer().train(callbacks=[Evaluate(LAKE, every=3), log, watch, checkpoint])
    assert [("train/kl" in metrics, "eval/return" in metrics) for metrics in seen] == [
        (True, False),
        (True, False),
        (True, True),
    ]
    assert seen[-1]["eval/return"] == torchgail.evaluate(trainer.policy, LAKE).mean
    checkpoint.load(other := lake_trainer())
    assert other.iteration == 3
    with pytest.raises(InputError, match="other callbacks"):
        Checkpoint(tmp_path / "saved", callbacks=[log]).load(other)


def test_a_checkpoint_is_written_whenever_train_returns(tmp_path):
    lake_trainer().train(3, [checkpoint := Checkpoint(tmp_path / "saved")])
    checkpoint.load(other := lake_trainer())
    assert other.iteration == 3


def test_a_checkpoint_in_your_own_loop_saves_at_the_planned_end(tmp_path):
    trainer, checkpoint = lake_trainer(iterations=3), Checkpoint(tmp_path / "saved", every=2)
    for _ in range(3):
        checkpoint(trainer, trainer.step())
    checkpoint.load(other := lake_trainer())
    assert other.iteration == 3


def test_your_callback_keeps_what_it_names_in_saved(tmp_path):
    class Dice:
        saved = ("rng",)

        def __init__(self):
            self.rng = np.random.default_rng()

    first, second = Dice(), Dice()
    Checkpoint(tmp_path / "saved", callbacks=[first]).save(trainer := lake_trainer())
    Checkpoint(tmp_path / "saved", callbacks=[second]).load(trainer)
    assert first.rng.random() == second.rng.random()


def test_the_expert_is_at_no_distance_from_itself_or_its_episodes():
    env = gym.make("CliffWalking-v1")
    expert = torchgail.builtin_expert(env)
    for teacher in (expert, torchgail.record_demonstrations(expert, env, episodes=1)):
        trainer = torchgail.TRPOTrainer(env, teacher)
        assert Evaluate(env).measure(trainer)["eval/occupancy_tv"] > 0.5
        trainer.policy.load_state_dict(expert.state_dict())
        assert Evaluate(env).measure(trainer) == pytest.approx(
            {"eval/return": -13, "eval/expert_return": -13, "eval/occupancy_tv": 0}, abs=1e-9
        )


def test_a_terminal_gets_a_bar(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    lake_trainer(iterations=2).train(callbacks=[Evaluate(LAKE), ProgressBar()])
    last = capsys.readouterr().err.split("\r")[-1]
    assert "2/2" in last
    assert "return" in last
