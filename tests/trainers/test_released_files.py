"""Files saved by release 0.1 open in every later one.

Never regenerate them after that release. They were written, from the repository's root, by:

    python -m tests.trainers.test_released_files
"""

import json
from pathlib import Path

import pytest

from tests.parts import builtin_demos, tiny_trainer
from torchgail import NetworkPolicy, NetworkReward, load_policy, load_reward

FOLDER = Path(__file__).parent / "released" / "0.1"
OBSERVATIONS = {"FrozenLake-v1": 4, "CartPole-v1": [0.1, -0.2, 0.03, 0.4]}


def make_trainer(env_id):
    if env_id == "FrozenLake-v1":
        return tiny_trainer(env_id, [1] * 16, policy="direct", reward="mlp", q="exact")
    modules = {
        "policy": lambda spaces: NetworkPolicy(spaces, hidden=[4]),
        "reward": lambda spaces: NetworkReward(spaces, hidden=[4]),
    }
    return tiny_trainer(env_id, builtin_demos(env_id, episodes=1), **modules)


def outputs(env_id, policy, reward):
    observation = OBSERVATIONS[env_id]
    return [*policy.probs([observation])[0], reward.predict(observation, 1)]


def saved_outputs(env_id):
    return pytest.approx(json.loads((FOLDER / env_id / "outputs.json").read_text()), abs=1e-6)


@pytest.mark.parametrize("env_id", OBSERVATIONS)
def test_a_released_policy_and_reward_give_the_same_outputs(env_id):
    modules = load_policy(FOLDER / env_id), load_reward(FOLDER / env_id)
    assert outputs(env_id, *modules) == saved_outputs(env_id)


@pytest.mark.parametrize("env_id", OBSERVATIONS)
def test_training_goes_on_from_a_released_checkpoint(env_id):
    trainer = make_trainer(env_id)
    trainer.load_checkpoint(FOLDER / env_id / "checkpoint.pt")
    assert outputs(env_id, trainer.policy, trainer.reward) == saved_outputs(env_id)
    assert trainer.step().iteration == 4


def write_files(env_id):
    trainer, folder = make_trainer(env_id).train(3), FOLDER / env_id
    trainer.policy.save(folder / "policy.npz")
    trainer.reward.save(folder / "reward.npz")
    trainer.save_checkpoint(folder / "checkpoint.pt")
    expected = outputs(env_id, trainer.policy, trainer.reward)
    (folder / "outputs.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    for name in OBSERVATIONS:
        write_files(name)
