"""Real episodes, played in Gymnasium with none of our recording, and the tables made of them."""

from functools import cache

import gymnasium as gym
import numpy as np

from torchgail.trainers.experts import builtin_expert

ENV_IDS = [
    *("CartPole-v1", "Acrobot-v1", "MountainCar-v0", "LunarLander-v3", "Blackjack-v1", "Taxi-v4"),
    *("FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalking-v1"),
    *("torchgail/GridWorld-v0", "torchgail/Garnet-v0"),
]
STEP_NAMES = ("obs", "action", "reward", "next_obs", "terminated", "truncated")


def play(env, act, count, seed=0, extra=0):
    """Return a dict of columns for each episode, with `extra` steps past its termination."""
    episodes = []
    for number in range(count):
        seen, steps, left = env.reset(seed=seed + number)[0], [], None
        while left != 0:
            action = act(seen)
            following, reward, terminated, truncated, _ = env.step(action)
            steps.append((seen, action, reward, following, terminated, truncated))
            seen = following
            left = left - 1 if left else extra if terminated else 0 if truncated else None
        episode = dict(zip(STEP_NAMES, map(np.array, zip(*steps, strict=True)), strict=True))
        times = np.arange(len(steps))
        done = episode["terminated"] | episode["truncated"]
        episodes.append(
            episode | {"episode": np.full(len(steps), number), "step": times, "done": done}
        )
    return episodes


def expert_of(env):
    expert, rng = builtin_expert(env), np.random.default_rng(0)
    return (lambda seen: expert.predict(seen, rng=rng)) if hasattr(expert, "predict") else expert


@cache
def expert_episodes(env_id, count, seed=0):
    return play(env := gym.make(env_id), expert_of(env), count, seed)


def random_episodes(env_id, count, seed=0, **options):
    env, rng = gym.make(env_id), np.random.default_rng(seed)
    return play(env, lambda _: int(rng.integers(env.action_space.n)), count, seed, **options)


def table(episodes, *names):
    """Lay episodes end to end, with `obs`, `action` and these columns."""
    return {
        x: np.concatenate([episode[x] for episode in episodes]) for x in ("obs", "action", *names)
    }


def cut(episode, rows):
    return {name: column[rows] for name, column in episode.items()}


def outline(demos):
    """Spell each episode's length, with T for a termination and C for a cut."""
    ends = zip(demos.episode_lengths, demos.terminations[demos.last_rows], strict=True)
    return [f"{length}{'T' if terminated else 'C'}" for length, terminated in ends]


def true_outline(episodes, lost=0):
    return [f"{len(x['action']) - lost}{'T' if x['terminated'][-1] else 'C'}" for x in episodes]


def assert_same_steps(demos, episodes, atol=0.0):
    truth, seen = table(episodes), demos.observations
    np.testing.assert_allclose(seen.tolist(), truth["obs"], rtol=0, atol=atol)
    np.testing.assert_array_equal(demos.actions, truth["action"])
