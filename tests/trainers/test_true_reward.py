import gymnasium as gym
import pytest
from gymnasium.wrappers import TransformReward

import torchgail
from torchgail.archive import read_archive


def lake(scale=1.0, **kwargs):
    return TransformReward(gym.make("FrozenLake-v1", **kwargs), lambda reward: scale * reward)


@pytest.mark.parametrize(("scale", "reaches_goal"), [(1000.0, 1), (-0.001, 0)])
def test_the_expert_follows_the_reward_whatever_its_scale(scale, reaches_goal):
    small = {"desc": ["SF", "HG"], "is_slippery": False}
    policy = torchgail.train_expert(lambda: lake(scale, **small), iterations=15)
    returns = torchgail.evaluate(policy, gym.make("FrozenLake-v1", **small))
    assert returns.mean == pytest.approx(reaches_goal, abs=0.1)


def test_the_usual_callbacks_watch_and_save_it(tmp_path):
    watcher, path = torchgail.Evaluate("CartPole-v1", episodes=1), tmp_path / "checkpoint.pt"
    torchgail.train_expert(
        "CartPole-v1", iterations=2, callbacks=[watcher, torchgail.Checkpoint(path)]
    )
    assert [point[0] for point in watcher.curve] == [1, 2]
    assert read_archive(path, "checkpoint")[0]["state"]["iteration"] == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "env_id", "target"), [(lake, "FrozenLake-v1", 0.7), ("CartPole-v1", "CartPole-v1", 475)]
)
def test_the_defaults_reach_a_good_policy(env, env_id, target):
    assert torchgail.evaluate(torchgail.train_expert(env), env_id, seed=1).mean > target
