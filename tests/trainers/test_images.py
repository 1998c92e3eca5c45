"""Training on images: in every layout, in bounded memory, and on through a checkpoint."""

import gc
import weakref

import numpy as np
import pytest
from torch import nn

from tests.parts import TRAINERS, assert_same_weights, builtin_demos, tiny_trainer
from tests.pictures import LAYOUTS, Spot, shown_demos
from torchgail import (
    BCTrainer,
    Cloning,
    ConvPolicy,
    ConvReward,
    Evaluate,
    InputError,
    NetworkPolicy,
    NetworkReward,
    Sampling,
    evaluate,
    load_policy,
    load_reward,
    train_expert,
)
from torchgail.archive import read_archive

SHORT_REPLAY = Sampling(steps=48, chains=3, memory=3, random_steps=48, reward_batch=32)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_is_cloned_saved_and_loaded(layout, tmp_path):
    make = LAYOUTS[layout]
    demos = shown_demos(make)
    trainer = tiny_trainer(make, demos, cloning=Cloning(epochs=60, batch=50)).train(1)
    trainer.policy.save(tmp_path / "policy.npz")
    trainer.reward.save(tmp_path / "reward.npz")
    policy, reward, raw = load_policy(tmp_path), load_reward(tmp_path), make().reset(seed=1)[0]
    assert (type(policy), type(reward)) == (ConvPolicy, ConvReward)
    np.testing.assert_array_equal(policy.probs([raw]), trainer.policy.probs([raw]))
    assert reward.predict(raw, 1) == trainer.reward.predict(raw, 1)
    assert evaluate(policy, make, episodes=5).mean > 8  # Chance gives 3.3.


@pytest.mark.slow
@pytest.mark.parametrize("algo", TRAINERS)
def test_every_step_learns_from_noisy_pixels_with_no_cloning(algo):
    trainer = tiny_trainer(Spot, shown_demos(Spot), algo, warm_start=False, prior=0).train(120)
    assert evaluate(trainer.policy, Spot, episodes=10).mean > 8


@pytest.mark.slow
def test_an_expert_can_be_trained_on_pixels():
    policy = train_expert(Spot, iterations=50, sampling=Sampling(steps=128, random_steps=64))
    assert evaluate(policy, Spot, episodes=10).mean > 8


@pytest.mark.parametrize("layout", ["grey", "stacked grey", "dict"])
def test_a_resumed_run_ends_with_the_same_weights(layout, tmp_path):
    make = LAYOUTS[layout]
    first, second = (tiny_trainer(make, shown_demos(make, 2), sampling=SHORT_REPLAY) for _ in "ab")
    first.train(4).save_checkpoint(tmp_path / "checkpoint.pt")
    second.train(1).load_checkpoint(tmp_path / "checkpoint.pt")
    assert_same_weights(first.train(3), second.train(3))
    held = [[len(x.pool.slots) for x in t.problem.frames.parts] for t in (first, second)]
    assert held[0] == held[1]


def test_memory_stops_growing_once_the_replay_is_full():
    trainer = tiny_trainer(Spot, shown_demos(Spot, 2), sampling=SHORT_REPLAY)
    pool = trainer.train(5).problem.frames.parts[0].pool
    room = len(pool.rows)
    assert len(trainer.train(15).problem.frames.parts[0].pool.rows) == room
    assert 22 + 3 * 48 < len(pool.slots) < 22 + 3 * 48 + 3 * 7  # Each episode has a frame more.


@pytest.mark.parametrize("build", [tiny_trainer, BCTrainer])
def test_neither_the_trainer_nor_its_checkpoint_keeps_a_copy_of_the_demos(build, tmp_path):
    demos = shown_demos(Spot, 60)
    shown, alive = {x.tobytes() for x in demos.observations}, weakref.ref(demos.observations)
    trainer = build(Spot, demos)
    del demos
    trainer.train(1).save_checkpoint(tmp_path / "checkpoint.pt")
    gc.collect()
    assert alive() is None
    assert Evaluate().measure(trainer)["eval/expert_return"] == 10
    state = read_archive(tmp_path / "checkpoint.pt", "checkpoint")[0]["state"]
    frames = state["dynamics"]["replay"]["frames"][0] if "dynamics" in state else []
    assert not shown & {frame.tobytes() for frame in frames}
    assert len(frames) < 120


@pytest.mark.parametrize(
    ("options", "kinds", "has_images"),
    [
        ({"policy": {"channels": 4}}, (ConvPolicy, ConvReward), True),
        ({"reward": "mlp"}, (ConvPolicy, NetworkReward), True),
        ({"encoder": nn.Flatten()}, (NetworkPolicy, NetworkReward), True),
        ({"policy": "mlp"}, (NetworkPolicy, NetworkReward), False),
        ({"images": False}, (NetworkPolicy, NetworkReward), False),
    ],
)
def test_the_networks_follow_what_was_asked_for(options, kinds, has_images):
    trainer = tiny_trainer(Spot, shown_demos(Spot, 2), **options).train(1)
    assert (type(trainer.policy), type(trainer.reward)) == kinds
    assert trainer.settings.images == has_images
    assert (trainer.iterations > 1000) == has_images


@pytest.mark.parametrize("preset", ["paper", pytest.param("theorem", marks=pytest.mark.slow)])
def test_the_papers_presets_take_images(preset):
    trainer = tiny_trainer(Spot, shown_demos(Spot, 2), preset=preset, warm_start=False, prior=0)
    assert trainer.step().reward_size > 0


def test_images_cannot_be_asked_for_where_there_are_none():
    with pytest.raises(InputError, match=r"images is true, but .* \(4,\) hold none"):
        tiny_trainer("CartPole-v1", builtin_demos("CartPole-v1"), images=True)
