"""These run only where there is a GPU."""

import numpy as np
import pytest
import torch

import torchgail
from tests.parts import TRAINERS, tiny_trainer
from tests.pictures import LAYOUTS, shown_demos

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.mark.parametrize("env_id", ["FrozenLake-v1", "CartPole-v1"])
@pytest.mark.parametrize("algo", [*TRAINERS, "bc"])
def test_a_gpu_run_resumes_and_learns_and_its_policy_loads_on_the_cpu(env_id, algo, tmp_path):
    demos = torchgail.record_demonstrations(torchgail.builtin_expert(env_id), env_id, episodes=20)
    build = TRAINERS.get(algo, torchgail.BCTrainer)
    build(env_id, demos, device="cuda").train(2).save_checkpoint(tmp_path / "checkpoint.pt")
    trainer = build(env_id, demos, device="cuda")
    trainer.load_checkpoint(tmp_path / "checkpoint.pt")
    trainer.train(40).policy.save(tmp_path / "policy.npz")
    loaded = torchgail.load_policy(tmp_path)
    is_network = env_id == "CartPole-v1"  # A table stays on the CPU.
    assert all(weight.is_cuda == is_network for weight in trainer.policy.parameters())
    assert not any(weight.is_cuda for weight in loaded.parameters())
    np.testing.assert_allclose(
        loaded.probs(demos.observations), trainer.policy.probs(demos.observations), atol=1e-3
    )
    target = {"FrozenLake-v1": 0.4, "CartPole-v1": 300}[env_id]
    assert torchgail.evaluate(loaded, env_id, episodes=10).mean > target


@pytest.mark.parametrize("layout", LAYOUTS)
def test_images_stay_on_the_gpu_through_a_checkpoint(layout, tmp_path):
    make, cloning = LAYOUTS[layout], torchgail.Cloning(epochs=60, batch=50)
    first, second = (
        tiny_trainer(make, shown_demos(make), cloning=cloning, device="cuda") for _ in "ab"
    )
    first.train(1).save_checkpoint(tmp_path / "checkpoint.pt")
    second.load_checkpoint(tmp_path / "checkpoint.pt")
    assert all(part.pool.rows.is_cuda for part in second.problem.frames.parts)
    assert torchgail.evaluate(second.train(1).policy, make, episodes=5).mean > 8
