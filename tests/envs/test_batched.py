import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv

from torchgail.envs import make_batched

# Wide enough to meet every limit: terminations, speed clips, angle wraps and the left wall.
STATE_RANGES = {
    "CartPole-v1": ([-2.5, -3, -0.25, -3], [2.5, 3, 0.25, 3]),
    "Acrobot-v1": ([-np.pi, -np.pi, -12.5, -28], [np.pi, np.pi, 12.5, 28]),
    "MountainCar-v0": ([-1.2, -0.07], [0.6, 0.07]),
}
every_env = pytest.mark.parametrize("env_id", STATE_RANGES)


def make_pair(env_id, size):
    env = gym.make(env_id).unwrapped
    return env, make_batched(env, size, np.random.default_rng(0))


@every_env
def test_one_step_from_anywhere_matches_gymnasium(env_id):
    size, rng = 1000, np.random.default_rng(1)
    env, batch = make_pair(env_id, size)
    low, high = STATE_RANGES[env_id]
    batch.state = starts = rng.uniform(low, high, (size, len(low)))
    actions = rng.integers(env.action_space.n, size=size)
    observations, terminated, truncated = batch.step(actions)

    states, expected = [], []
    for start, action in zip(starts, actions, strict=True):
        env.reset()
        env.state = start.copy()
        expected.append(env.step(action))
        states.append(env.state)
    np.testing.assert_allclose(batch.state, states, atol=1e-8)
    np.testing.assert_allclose(observations, [step[0] for step in expected], atol=1e-5)
    assert terminated.tolist() == [step[2] for step in expected]
    assert 0 < terminated.sum() < size
    assert observations.dtype == np.float32
    assert not truncated.any()


@every_env
def test_an_episode_matches_gymnasium(env_id):
    env, batch = make_pair(env_id, 1)
    env.reset(seed=0)
    batch.reset(np.array([True]))
    env.state = batch.state[0].copy()
    for actions in np.random.default_rng(2).integers(env.action_space.n, size=(150, 1)):
        observations, terminated, _ = batch.step(actions)
        expected, _, ended, _, _ = env.step(actions[0])
        np.testing.assert_allclose(observations[0], expected, atol=1e-5)
        assert terminated[0] == ended
        if ended:
            break


@every_env
def test_resets_are_distributed_like_gymnasiums(env_id):
    env, batch = make_pair(env_id, 3000)
    env.reset(seed=0)
    expected = np.array([env.reset()[0] for _ in range(3000)])
    observations = batch.reset(np.ones(3000, bool))
    levels = [0, 0.25, 0.5, 0.75, 1]
    error = np.quantile(observations, levels, axis=0) - np.quantile(expected, levels, axis=0)
    assert (np.abs(error) <= 0.05 * np.ptp(expected, axis=0)).all()


def test_reset_touches_and_returns_only_the_masked_envs():
    _, batch = make_pair("CartPole-v1", 4)
    batch.state = np.ones((4, 4))
    mask = np.array([False, True, False, True])
    np.testing.assert_array_equal(batch.reset(mask), batch.state[mask].astype(np.float32))
    assert (batch.state[~mask] == 1).all()
    assert (np.abs(batch.state[mask]) <= 0.05).all()
    assert batch.reset(np.zeros(4, bool)).shape == (0, 4)


@every_env
def test_state_and_generator_are_a_full_checkpoint(env_id):
    (_, batch), (_, restored) = make_pair(env_id, 3), make_pair(env_id, 3)
    batch.reset(np.ones(3, bool))
    restored.state = batch.state
    restored.rng.bit_generator.state = batch.rng.bit_generator.state
    for each in batch, restored:
        each.reset(np.array([True, False, False]))
        each.step(np.array([0, 1, 0]))
    np.testing.assert_array_equal(restored.state, batch.state)
    assert not np.shares_memory(restored.state, batch.state)


@every_env
def test_results_survive_the_next_step(env_id):
    _, batch = make_pair(env_id, 2)
    actions = np.broadcast_to(np.int64(1), 2)  # strided and read-only
    for first, second in zip(batch.step(actions), batch.step(actions), strict=True):
        assert not np.shares_memory(first, second)


def test_bad_input_is_refused():
    env, batch = make_pair("CartPole-v1", 2)
    with pytest.raises(ValueError, match="one for each"):
        batch.step(np.array([0]))
    with pytest.raises(ValueError, match="out of range"):
        batch.step(np.array([0, 2]))
    with pytest.raises(ValueError, match="one flag for each"):
        batch.reset(np.ones(3, bool))
    with pytest.raises(ValueError, match=r"shape \(2, 4\)"):
        batch.state = np.zeros((2, 3))
    with pytest.raises(ValueError, match="size=0"):
        make_batched(env, 0, batch.rng)


@every_env
def test_changing_any_physical_number_prevents_batching(env_id):
    env, batch = make_pair(env_id, 1)
    cosmetic = {"screen_width", "screen_height", "SCREEN_DIM", "actions_num"}
    attributes = vars(type(env)) | vars(env)
    numbers = {name for name, value in attributes.items() if type(value) in (int, float)}
    physical = {name for name in numbers - cosmetic if not name.startswith("_")}
    assert len(physical) >= 7
    for name in physical:
        changed = type(env)()
        setattr(changed, name, attributes[name] + 0.01)
        assert make_batched(changed, 1, batch.rng) is None, name


@pytest.mark.parametrize(
    ("env_id", "name", "value"),
    [
        ("CartPole-v1", "kinematics_integrator", "semi-implicit"),
        ("CartPole-v1", "step", lambda action: None),
        ("Acrobot-v1", "book_or_nips", "nips"),
        ("Acrobot-v1", "AVAIL_TORQUE", [-2.0, 0.0, 2.0]),
        ("Acrobot-v1", "_terminal", lambda: False),
        ("MountainCar-v0", "action_space", gym.spaces.Discrete(2)),
    ],
)
def test_a_modified_instance_is_not_batched(env_id, name, value):
    env, batch = make_pair(env_id, 1)
    setattr(env, name, value)
    assert make_batched(env, 1, batch.rng) is None


def test_only_gymnasiums_own_classes_are_batched(monkeypatch):
    class Subclass(CartPoleEnv):
        pass

    rng = np.random.default_rng(0)
    for env in Subclass(), gym.make("CartPole-v1"), gym.make("Pendulum-v1").unwrapped:
        assert make_batched(env, 1, rng) is None
    monkeypatch.setattr(CartPoleEnv, "step", lambda self, action: None)
    assert make_batched(CartPoleEnv(), 1, rng) is None


def test_importing_the_package_loads_nothing_heavy():
    script = "import sys, torchgail.envs; print(sorted({'numba', 'scipy'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


KERNEL = """
from torchgail.envs import compiled

@compiled("int64(int64)")
def double(x):
    return 2 * x

print(double(21))
"""


@pytest.mark.slow
def test_kernels_run_when_their_cache_is_emptied_or_cannot_be_written(tmp_path):
    def run(prelude=""):
        command = [sys.executable, "-c", f"{prelude}\nimport kernel"]
        assert subprocess.check_output(command, cwd=tmp_path, text=True) == "42\n"

    (tmp_path / "kernel.py").write_text(KERNEL)
    run("import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (100, 100))")  # As on a full disk.
    for pattern in ("*.nbi", "*.nbc"):
        run()
        (cached,) = tmp_path.rglob(pattern)
        cached.write_bytes(b"")
        run()
    run()
    assert cached.stat().st_size > 0
