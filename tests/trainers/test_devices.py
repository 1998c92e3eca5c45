"""What a GPU needs of training, checked on a stand-in."""

import numpy as np
import pytest

from tests.parts import assert_same_weights, builtin_demos, tiny_trainer
from tests.pictures import LAYOUTS, shown_demos
from tests.stand_in_gpu import StandInGpu, is_on_gpu
from torchgail import BCTrainer, Cloning, RewardAscent, load_policy


@pytest.fixture
def gpu(monkeypatch):
    return StandInGpu(monkeypatch)


def task(name):
    if name in LAYOUTS:
        return LAYOUTS[name], shown_demos(LAYOUTS[name], episodes=2)
    return name, builtin_demos(name)


@pytest.mark.parametrize("algo", ["trpo", "fwpg", "npg"])
@pytest.mark.parametrize("name", ["grey", "dict", "CartPole-v1", "Taxi-v4"])
def test_a_run_resumes_on_the_device_and_ends_as_on_the_cpu(gpu, name, algo, tmp_path):
    env, demos = task(name)
    options = {"policy": "mlp", "warm_start": True} if name == "Taxi-v4" else {}
    options |= {"cloning": Cloning(epochs=1)}
    with gpu:
        first, second = (tiny_trainer(env, demos, algo, device="cuda", **options) for _ in "ab")
        first.train(1).save_checkpoint(tmp_path / "checkpoint.pt")
        second.load_checkpoint(tmp_path / "checkpoint.pt")
        second.train(1).policy.save(tmp_path / "policy.npz")
        probs = second.policy.probs(demos.observations)
    assert all(map(is_on_gpu, [*second.policy.parameters(), *second.reward.parameters()]))
    assert_same_weights(second, tiny_trainer(env, demos, algo, **options).train(2))
    np.testing.assert_allclose(load_policy(tmp_path).probs(demos.observations), probs, atol=1e-6)


@pytest.mark.parametrize(
    ("algo", "steps", "options"),
    [
        ("trpo", "fit_steps", {}),
        ("npg", "solver_steps", {}),
        ("npg", "solver_steps", {"solver": "sa"}),
    ],
)
@pytest.mark.parametrize("name", ["grey", "CartPole-v1"])
def test_longer_inner_loops_wait_for_the_device_no_more_often(gpu, name, algo, steps, options):
    env, demos = task(name)
    options = options | ({"max_kl": np.inf} if algo == "npg" else {})

    def waits(count):
        loops = {steps: count, "ascent": RewardAscent(steps=count), "q": {"fit_steps": count}}
        with gpu:
            trainer = tiny_trainer(env, demos, algo, device="cuda", **loops, **options)
            gpu.waits = 0
            trainer.step()
        return gpu.waits

    assert 16 < waits(1) == waits(5) < 16 + 20  # Each of 16 ticks needs its actions.


def test_images_are_uploaded_once_and_cloning_never_waits(gpu):
    env, demos = task("channels last")
    with gpu:
        cloner = BCTrainer(env, demos, device="cuda").cloner
        gpu.waits = gpu.uploaded_bytes = 0
        cloner.improve()
        assert gpu.waits == 0
        assert gpu.uploaded_bytes < demos.observations.nbytes
        trainer = tiny_trainer(env, demos, device="cuda")
        gpu.uploaded_bytes = 0
        trainer.step()
    # 48 new steps go up to choose their actions, and again to be kept.
    assert 2 * 48 <= gpu.uploaded_bytes / demos.observations[0].nbytes < 3 * 48
