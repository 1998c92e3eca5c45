from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from torchgail.demos.loading import load_demonstrations
from torchgail.demos.recording import record_demonstrations
from torchgail.errors import InputError
from torchgail.spaces import Spaces
from torchgail.stepping import EPISODE_CAP

SPACES = [
    spaces.Box(-1, 1, ()),
    spaces.Box(-1, 1, (3,), np.float64),
    spaces.Box(0, 255, (4, 5, 3), np.uint8),
    spaces.Discrete(5, start=-2),
    spaces.MultiDiscrete([[2, 3], [4, 5]]),
    spaces.MultiBinary(4),
    spaces.Tuple([spaces.Discrete(3), spaces.Box(0, 1, (2,))]),
    spaces.Dict(a=spaces.Tuple([spaces.MultiBinary(2)]), b=spaces.Dict(c=spaces.Discrete(4))),
]


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_recording_saving_and_loading_keep_what_the_environment_gave(tmp_path, env_with, space):
    env = env_with(space)
    record_demonstrations(lambda _: -1, env, episodes=2).save(tmp_path / "expert.npz")
    demos = load_demonstrations(tmp_path / "expert.npz", env)
    from_raw = load_demonstrations([(env.given[i : i + 4], [-1] * 3) for i in (0, 4)], env)

    for leaf in Spaces.of(env).leaves:
        given = np.array([leaf.pick(observation) for observation in env.given])
        for found in (demos, from_raw):
            np.testing.assert_array_equal(
                leaf.column(found.observations), given[[0, 1, 2, 4, 5, 6]]
            )
        np.testing.assert_array_equal(
            leaf.column(demos.next_observations), given[[1, 2, 3, 5, 6, 7]]
        )
    assert demos.actions.tolist() == [-1] * 6
    assert (demos.terminations.tolist(), demos.mean_return) == ([0, 0, 1] * 2, -3)


@pytest.mark.parametrize(("episodes", "min_steps", "expected"), [(4, 5, 4), (1, 7, 3), (1, 6, 2)])
def test_both_minimums_are_met(env_with, episodes, min_steps, expected):
    env = env_with(spaces.Discrete(2))
    demos = record_demonstrations(lambda _: 0, env, episodes=episodes, min_steps=min_steps)
    assert demos.num_episodes == expected


class Counter(gym.Env):
    """Never ends, and writes every observation into one buffer."""

    observation_space = spaces.Box(0, np.inf, (1,))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.buffer = np.zeros(1, np.float32)
        return self.buffer, {}

    def step(self, action):
        self.buffer += 1
        return self.buffer, 0.0, False, False, {}


def test_an_endless_environment_with_one_buffer_is_cut_and_copied():
    demos = record_demonstrations(lambda _: 0, Counter, episodes=1)
    assert demos.observations.ravel().tolist() == list(range(EPISODE_CAP))
    assert demos.truncations[-1]


class SampledPolicy:
    def __call__(self, inputs):
        raise AssertionError("A module is called on batches, not on observations.")

    def predict(self, observation, deterministic=False, rng=None):
        return rng.integers(2)


def test_a_seed_repeats_the_environment_and_the_policy():
    first, again, other = (
        record_demonstrations(SampledPolicy(), "CartPole-v1", episodes=3, seed=seed)
        for seed in (1, 1, 2)
    )
    np.testing.assert_equal(vars(first), vars(again))
    assert first.actions[:20].tolist() != other.actions[:20].tolist()


def test_a_stable_baselines_model_returns_its_state_too():
    model = SimpleNamespace(predict=lambda observation: (np.array(1), None))
    assert set(record_demonstrations(model, "CartPole-v1", episodes=1).actions) == {1}


@pytest.mark.parametrize("action", [2, -1, 0.5, np.nan, None, "left", np.array([0.3, 0.7])])
def test_an_invalid_action_is_refused(action):
    with pytest.raises(InputError, match=r"at step 0, but CartPole-v1 takes .* from 0 to 1"):
        record_demonstrations(lambda _: action, "CartPole-v1", episodes=1)


def test_an_expert_must_be_callable():
    with pytest.raises(InputError, match="expected a function"):
        record_demonstrations("expert.npz", "CartPole-v1", episodes=1)
