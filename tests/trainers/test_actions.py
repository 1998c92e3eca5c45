"""Masks, and actions of several parts. The environments themselves refuse an illegal action."""

from dataclasses import replace
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import torchgail
from tests.own_envs import Dials, Ladder, copy_dials, highest_legal
from tests.parts import TRAINERS, assert_same_weights, tiny_trainer
from tests.truth import random_env
from torchgail import InputError, evaluate, load_demonstrations, record_demonstrations

PRODUCTS = {
    "joint": spaces.MultiDiscrete([3, 2], start=[-1, 4]),
    "joint bits": spaces.MultiBinary([2, 2]),
    "factored": spaces.MultiDiscrete([5] * 10),
    "uneven": spaces.MultiDiscrete([7, 2, 4, 3], start=[0, 1, -2, 0]),
    "factored bits": spaces.MultiBinary(12),
}


@pytest.mark.parametrize("algo", TRAINERS)
@pytest.mark.parametrize("has_masks", [True, False])
@pytest.mark.parametrize(
    "options",
    [{"via": "method"}, {"is_finite": True}, {"is_random": True, "via": "attribute"}],
    ids=str,
)
def test_masked_tasks_are_learned_with_no_illegal_action(algo, has_masks, options):
    make = partial(Ladder, **options)
    demos = record_demonstrations(highest_legal, make, episodes=20)
    shown = demos if has_masks else replace(demos, action_masks=None)
    trainer = TRAINERS[algo](make, shown, warm_start=False, prior=0.0, iterations=25).train()
    best, random = demos.mean_return, 25 if "is_random" in options else 20
    assert evaluate(trainer.policy, make, episodes=200).mean > random + 0.7 * (best - random)


def test_a_clone_that_never_saw_the_masks_is_no_prior():
    demos = record_demonstrations(highest_legal, Ladder, episodes=20)
    priors = [
        tiny_trainer(Ladder, x).settings.prior for x in (demos, replace(demos, action_masks=None))
    ]
    assert priors[0] > priors[1] == 0


def test_a_table_gives_way_to_a_network_where_a_states_mask_varies():
    make = partial(Ladder, is_finite=True, is_random=True)
    demos = record_demonstrations(highest_legal, make, episodes=40)
    for trainer in (
        torchgail.BCTrainer(make, demos).train(),
        torchgail.PPGTrainer(make, replace(demos, action_masks=None), iterations=30).train(),
    ):
        choices = [trainer.policy.predict(0, True, action_mask=np.arange(4) < k) for k in (2, 3, 4)]
        assert choices == [2, 3, 4]
    for tables in ({"policy": "direct"}, {"reward": "table"}):
        assert torchgail.TRPOTrainer(make, demos, **tables).train(2).problem.spaces.num_states


@pytest.mark.parametrize(
    "make",
    [
        *(
            partial(kind, "Taxi-v4", torchgail.builtin_expert("Taxi-v4"))
            for kind in TRAINERS.values()
        ),
        partial(torchgail.BCTrainer, "Taxi-v4", torchgail.builtin_expert("Taxi-v4")),
        partial(
            torchgail.TRPOTrainer, "Taxi-v4", torchgail.builtin_expert("Taxi-v4"), policy="mlp"
        ),
    ],
)
def test_a_saved_taxi_policy_needs_no_mask_to_stay_legal(tmp_path, make):
    make().train(2).policy.save(tmp_path / "policy.npz")
    taxi = gym.make("Taxi-v4").unwrapped
    masks = np.array([taxi.action_mask(state) for state in range(500)])
    assert not torchgail.load_policy(tmp_path / "policy.npz").probs(range(500))[masks == 0].any()


def test_a_table_env_plans_and_is_scored_within_its_masks():
    env = random_env(0, states=3, actions=3, max_steps=10)
    env.action_masks = lambda: np.arange(3) != env.state
    assert torchgail.builtin_expert(env).table().diagonal().max() < 1e-100
    uniform = torchgail.DirectPolicy(torchgail.Spaces.of(env))
    low, high = evaluate(uniform, env, episodes=3000).interval
    assert low < evaluate(uniform, env).mean < high


def test_predict_renormalises_over_a_mask_and_refuses_a_bad_one():
    policy = torchgail.NetworkPolicy(torchgail.Spaces.of(Ladder()))
    assert policy.probs([[0.0]], [[0, 1, 0, 1]]).tolist() == [[0, 0.5, 0, 0.5]]
    assert {policy.predict([0.0], action_mask=[0, 1, 0, 1]) for _ in range(40)} == {2, 4}
    for mask, cause in (([0] * 4, "allows no action"), ([1, 1], "expected 4 flags")):
        with pytest.raises(InputError, match=cause):
            policy.predict([0.0], action_mask=mask)


def test_recording_keeps_the_masks_and_refuses_an_illegal_choice(tmp_path):
    record_demonstrations(highest_legal, Ladder, episodes=2).save(tmp_path / "expert.npz")
    demos = load_demonstrations(tmp_path / "expert.npz", Ladder)
    np.testing.assert_array_equal(demos.action_masks, np.arange(4) <= demos.observations + 1)
    with pytest.raises(InputError, match="the action mask forbids"):
        record_demonstrations(lambda _: 4, Ladder, episodes=2)


@pytest.mark.parametrize("algo", TRAINERS)
@pytest.mark.parametrize("name", ["joint", "uneven", "factored bits"])
def test_actions_of_several_parts_are_learned_without_cloning(algo, name):
    make = partial(Dials, PRODUCTS[name])
    demos = record_demonstrations(copy_dials, make, episodes=50)
    trainer = TRAINERS[algo](make, demos, warm_start=False, prior=0.0, iterations=40).train()
    random = np.mean(10 / make().sizes)
    assert evaluate(trainer.policy, make, episodes=20).mean > random + 0.4 * (10 - random)


@pytest.mark.parametrize("name", PRODUCTS)
@pytest.mark.parametrize(
    ("algo", "preset"), [("fwpg", "practical"), ("npg", "paper"), ("npg", "theorem")]
)
def test_masked_products_train_resume_and_reopen(tmp_path, name, algo, preset):
    make = partial(Dials, PRODUCTS[name], is_masked=True)
    demos = record_demonstrations(copy_dials, make, episodes=3)
    options = {"preset": preset} | (
        {"warm_start": False, "prior": 0} if preset != "practical" else {}
    )
    trainer, resumed = (tiny_trainer(make, demos, algo, **options) for _ in range(2))
    trainer.train(2).save_checkpoint(tmp_path / "checkpoint.pt")
    resumed.load_checkpoint(tmp_path / "checkpoint.pt")
    assert_same_weights(trainer.train(2), resumed.train(2))
    trainer.policy.save(tmp_path / "policy.npz")
    assert evaluate(torchgail.load_policy(tmp_path / "policy.npz"), make, episodes=2).mean >= 0
    env = torchgail.LearnedReward(make(), trainer.reward, 0.9)
    seen = env.reset(seed=0)[0]
    action = copy_dials(seen).astype(env.action_space.dtype)
    assert env.step(action)[1] == trainer.reward.predict(seen, action)


def test_a_large_product_is_never_enumerated():
    make = partial(Dials, PRODUCTS["factored"])
    trainer = torchgail.BCTrainer(
        make, record_demonstrations(copy_dials, make, episodes=100)
    ).train()
    assert trainer.policy.probs([np.zeros(10)]).shape == (1, 10, 5)
    assert evaluate(trainer.policy, make, deterministic=True).mean > 9.5


@pytest.mark.parametrize("layout", ["columns", "cells", "steps", "stacked"])
def test_actions_of_several_parts_are_read(tmp_path, layout):
    env, path = Dials(PRODUCTS["joint"]), tmp_path / "steps.csv"
    played = record_demonstrations(copy_dials, env, episodes=2)
    rows = list(zip(played.observations.tolist(), played.actions.tolist(), strict=True))
    source = {
        "columns": "obs_0,obs_1,action_0,action_1\n"
        + "".join(f"{x},{y},{a},{b}\n" for (x, y), (a, b) in rows),
        "cells": "obs;action\n" + "".join(f"{seen};{action}\n" for seen, action in rows),
        "steps": [{"obs": seen, "action": action} for seen, action in rows],
        "stacked": {
            "obs": played.observations.reshape(2, 10, 2),
            "action": played.actions.reshape(2, 10, 2),
        },
    }[layout]
    if isinstance(source, str):
        path.write_text(source)
    demos = load_demonstrations(path if isinstance(source, str) else source, env)
    np.testing.assert_array_equal(demos.actions, played.actions)
