"""Workers, vector environments, single instances, closing, time limits and failures."""

import multiprocessing
from functools import partial
from itertools import pairwise

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import FlattenObservation, FrameStackObservation

import torchgail
from tests.own_envs import Failing, Ladder, Tracked, highest_legal
from tests.parts import SpaceEnv, assert_same_weights, builtin_demos
from torchgail import EnvError, Evaluate, InputError, Sampling, evaluate, load_demonstrations
from torchgail.stepping import EPISODE_CAP

DEMOS = builtin_demos("CartPole-v1")
BALANCE = torchgail.builtin_expert("CartPole-v1")


def trainer_on(env, demos=DEMOS, **sampling):
    sampling = Sampling(steps=96, random_steps=48, **sampling)
    return torchgail.TRPOTrainer(env, demos, sampling=sampling, warm_start=False, prior=0.0)


@pytest.fixture(autouse=True)
def _nothing_outlives_a_test():
    Tracked.open_now = Tracked.most_open = 0
    yield
    assert not multiprocessing.active_children()


@pytest.mark.parametrize("make", [Tracked, partial(Ladder, "method")])
def test_any_number_of_workers_gives_the_same_weights_and_returns(make):
    demos = (
        DEMOS
        if make is Tracked
        else torchgail.record_demonstrations(highest_legal, make, episodes=2)
    )
    results = []
    for workers in (1, 2, 7):
        with trainer_on(make, demos, chains=5, workers=workers) as trainer:
            trainer.train(3, [watcher := Evaluate(every=1)])
            assert len(multiprocessing.active_children()) == min(workers, 5) * (workers > 1)
        results.append((trainer, watcher.curve))
    for (one, curve), (other, other_curve) in pairwise(results):
        assert_same_weights(one, other)
        assert curve == other_curve


@pytest.mark.parametrize(
    ("fault", "workers", "cause"),
    [
        ("exit", 2, "A worker died, with exit status 7"),
        ("raise", 2, "raised KeyError: 'no such sensor'"),
        (
            "shape",
            2,
            r"of shape \(3,\), but its observation_space has observations of shape \(4,\)",
        ),
        ("shape", 1, r"of shape \(3,\)"),
        ("old step", 1, "GymV21CompatibilityV0"),
    ],
)
def test_a_failure_leaves_a_checkpoint_that_resumes_exactly(tmp_path, fault, workers, cause):
    make = partial(Failing, fault, trigger := tmp_path / "trigger")
    checkpoint = torchgail.Checkpoint(tmp_path / "checkpoint.pt", every=1000)

    def break_it(_, stats):
        if stats.iteration == 2:
            trigger.touch()

    with (
        trainer_on(make, chains=4, workers=workers) as trainer,
        pytest.raises(EnvError, match=cause),
    ):
        trainer.train(4, [break_it, checkpoint])
    trigger.unlink()
    with trainer_on(make, chains=4, workers=2) as resumed:
        checkpoint.load(resumed)
        assert_same_weights(resumed.train(2), trainer_on(make, chains=4).train(4))


def test_a_reward_of_nan_is_refused_wherever_it_is_read(tmp_path):
    make = partial(Failing, "no_reward", tmp_path)
    policy = trainer_on(make).train(1).policy
    for use in (evaluate, partial(torchgail.record_demonstrations, episodes=1)):
        with pytest.raises(EnvError, match="the reward nan"):
            use(policy, make)
    with pytest.raises(EnvError, match="the reward nan"):
        torchgail.train_expert(make)


def vector(kind, mode, make=Tracked, **options):
    return kind([make] * 3, autoreset_mode=mode, **options)


VECTORS = {
    **{mode.name: partial(vector, SyncVectorEnv, mode) for mode in AutoresetMode},
    "async": partial(vector, AsyncVectorEnv, AutoresetMode.NEXT_STEP),
    "async, no shared memory": partial(
        vector, AsyncVectorEnv, AutoresetMode.NEXT_STEP, shared_memory=False
    ),
    "native": partial(gym.make_vec, "CartPole-v1", 3),
    **{
        f"wrapped {mode.name}": lambda mode=mode: gym.vector.VectorWrapper(
            vector(SyncVectorEnv, mode)
        )
        for mode in (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP)
    },
}


@pytest.mark.parametrize("name", VECTORS)
@pytest.mark.parametrize("horizon", [500, 12])
def test_a_vector_environment_gives_only_real_steps(name, horizon):
    envs, pole = VECTORS[name](), gym.make("CartPole-v1").unwrapped
    shown = gym.make("CartPole-v1", max_episode_steps=horizon)
    demos = torchgail.record_demonstrations(BALANCE, shown, episodes=2)
    with trainer_on(envs, demos, workers=8) as trainer:
        trainer.train(2)
        evaluate(trainer.policy, envs, episodes=2)
        held = trainer.train(2, [Evaluate(every=1)]).dynamics.replay.held
    assert not envs.closed
    envs.close()
    for row, action in enumerate(held.actions):
        pole.state, pole.steps_beyond_terminated = held.inputs[row], None
        reached, _, terminated, _, _ = pole.step(action)
        np.testing.assert_allclose(held.next_inputs[row], reached, atol=1e-5)
        assert held.terminated[row] == terminated
    follows = (held.next_inputs[:-3] == held.inputs[3:]).all(1)
    np.testing.assert_array_equal(follows, ~held.ended[:-3])
    assert (np.abs(held.inputs[3:][held.terminated[:-3]]) <= 0.05).all()
    assert np.diff(np.flatnonzero(held.ended[::3])).max() <= horizon


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("via", ["info", "method"])
@pytest.mark.parametrize("wrap", [lambda envs: envs, gym.wrappers.vector.DictInfoToList])
def test_a_vector_environment_passes_its_masks_on(mode, via, wrap):
    envs = wrap(vector(SyncVectorEnv, mode, partial(Ladder, via, is_finite=True)))
    trainer = torchgail.TRPOTrainer(envs, highest_legal, iterations=10).train()
    assert evaluate(trainer.policy, envs, episodes=30).mean > 27


@pytest.mark.parametrize(("kind", "fault"), [(AsyncVectorEnv, "exit"), (SyncVectorEnv, "shape")])
def test_a_failing_vector_environment_leaves_a_checkpoint(tmp_path, kind, fault):
    envs = vector(kind, AutoresetMode.NEXT_STEP, partial(Failing, fault, tmp_path / "trigger"))
    trainer, checkpoint = trainer_on(envs), torchgail.Checkpoint(tmp_path / "saved.pt")
    (tmp_path / "trigger").touch()
    with pytest.raises(EnvError, match="The VectorEnv failed"):
        trainer.train(callbacks=[checkpoint])
    assert checkpoint.path.exists()
    for process in getattr(envs, "processes", []):
        process.kill()
        process.join()
    envs.closed = True


def test_an_environment_with_the_old_reset_is_explained():
    old = type("Old", (SpaceEnv,), {"reset": lambda self: 0})(gym.spaces.Discrete(2))
    with pytest.raises(InputError, match="GymV21CompatibilityV0"):
        evaluate(lambda _: 5, old)


def test_training_notices_that_its_instance_was_played_by_hand():
    trainer = trainer_on(env := Tracked()).train(1)
    env.reset()
    while not any(env.step(0)[2:4]):
        continue
    assert trainer.train(1).dynamics.replay.held.ended[48 + 96 - 1]


def test_one_chain_never_opens_a_second_instance_and_evaluation_shares_it():
    with trainer_on(Tracked, chains=1) as trainer:
        trainer.train(3, [Evaluate(Tracked, every=1)])
    torchgail.train_expert(Tracked, iterations=2, sampling=Sampling(chains=1, random_steps=32))
    assert (Tracked.most_open, Tracked.open_now) == (1, 0)


def test_evaluating_on_the_training_instance_starts_a_new_episode(tmp_path):
    trainer, resumed = trainer_on(env := Tracked()), trainer_on(Tracked())
    for _ in range(3):
        evaluate(trainer.train(1).policy, env, episodes=1)
    held = trainer.dynamics.replay.held
    np.testing.assert_array_equal(
        (held.next_inputs[:-1] == held.inputs[1:]).all(1), ~held.ended[:-1]
    )
    assert len(np.unique(held.inputs[[144, 240]], axis=0)) == 2
    trainer.save_checkpoint(tmp_path / "checkpoint.pt")
    resumed.load_checkpoint(tmp_path / "checkpoint.pt")
    assert_same_weights(trainer.train(1), resumed.train(1))
    trainer.close()
    assert env.is_open


def test_what_is_opened_is_closed_also_on_errors():
    with trainer_on(Tracked) as trainer:
        trainer.train(1, [Evaluate()])
        evaluate(trainer.policy, Tracked)
    with pytest.raises(InputError, match="closed"):
        trainer.step()
    with pytest.raises(InputError):
        torchgail.FWPGTrainer(Tracked, DEMOS, step_size=2.0, warm_start=False)
    with pytest.raises(InputError):
        evaluate(lambda _: 9, Tracked)
    torchgail.builtin_expert(Tracked)
    with torchgail.BCTrainer(Tracked, DEMOS):
        assert Tracked.open_now == 1
    assert Tracked.open_now == 0


class Patience(SpaceEnv):
    max_steps = 10  # Of something else.

    def __init__(self, length):
        super().__init__(gym.spaces.Discrete(2))
        self.length = length

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        return 0, float(self.steps == self.length), self.steps == self.length, False, {}


@pytest.mark.parametrize("is_function", [True, False])
def test_episodes_end_by_themselves_up_to_a_cap_that_is_announced(is_function, recwarn):
    policy = (
        (lambda _: 5) if is_function else torchgail.DirectPolicy(torchgail.Spaces.of(Patience(1)))
    )
    assert evaluate(policy, Patience(1500), episodes=1).mean == 1
    assert not recwarn
    with pytest.warns(UserWarning, match="cut at the cap of 30,000 steps"):
        assert evaluate(policy, Patience(EPISODE_CAP + 1), episodes=1).mean == 0


@pytest.mark.parametrize("padding", ["reset", "zero"])
@pytest.mark.parametrize("env_id", ["CartPole-v1", "FrozenLake-v1", "Blackjack-v1", "flat"])
def test_single_frames_are_stacked_as_the_environment_stacks_them(env_id, padding):
    plain = gym.make(env_id.replace("flat", "CartPole-v1"))
    env = FrameStackObservation(plain, 3, padding_type=padding)
    env = FlattenObservation(env) if env_id == "flat" else env
    frames, truth = (
        torchgail.record_demonstrations(lambda _: 1, x, episodes=4) for x in (plain, env)
    )
    for demos in (load_demonstrations(frames, env), torchgail.BCTrainer(env, frames).expert_data):
        np.testing.assert_array_equal(demos.observations, truth.observations)
        np.testing.assert_array_equal(demos.next_observations, truth.next_observations)
    np.testing.assert_array_equal(load_demonstrations(truth, env).observations, truth.observations)
    with pytest.raises(InputError, match="whole episodes"):
        load_demonstrations(frames.subsample(2), env)


@pytest.mark.parametrize("env_id", ["CartPole-v1", "FrozenLake-v1"])
def test_stable_baselines_evaluates_our_policy(env_id):
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy

    policy = torchgail.BCTrainer(env_id, builtin_demos(env_id, 10)).train().policy
    theirs = evaluate_policy(
        policy, make_vec_env(env_id, 4, seed=0), 60 if "Lake" in env_id else 4
    )[0]
    assert theirs == pytest.approx(evaluate(policy, env_id, deterministic=True).mean, rel=0.25)
