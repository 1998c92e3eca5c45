"""A policy's true return, from Gymnasium's own environments or exactly from a model."""

import math
from contextlib import ExitStack, closing
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from torchgail.demos.recording import play_episodes
from torchgail.environments import EnvSource, is_instance, opened, time_limit
from torchgail.finite.planning import exact_return
from torchgail.finite.reading import read_model
from torchgail.models.policies import Policy
from torchgail.options import COUNT, WHOLE
from torchgail.rollouts.pools import Pool, SerialPool, WorkerPool
from torchgail.spaces import Array, Spaces
from torchgail.stepping import blaming_env, checked_reward, episode_cap, warn_of_cap
from torchgail.vectors import VectorView

EPISODES, SIDE_BY_SIDE = 100, 25
CAPPED_SHARE = 0.05  # An exact return is said to be cut if this many of its episodes are.


class Returns(NamedTuple):
    """The undiscounted return of an episode.

    Attributes:
        episodes: How many were played; 0 if the figures are exact.
    """

    mean: float
    std: float
    episodes: int

    @property
    def interval(self) -> tuple[float, float]:
        """A 95% Student's t interval for the mean."""
        if self.episodes < 2:
            return (-math.inf, math.inf) if self.episodes else (self.mean, self.mean)
        from scipy.special import stdtrit

        margin = float(stdtrit(self.episodes - 1, 0.975)) * self.std / math.sqrt(self.episodes - 1)
        return self.mean - margin, self.mean + margin


class Evaluator:
    """Scores policies on one environment, again and again. `close` closes what it opened.

    Args:
        workers: Play in this many processes, with the same results.
    """

    def __init__(self, env: EnvSource, *, exact: bool = True, workers: int = 1) -> None:
        with ExitStack() as resources:
            self.source, self.env = env, resources.enter_context(opened(env))
            self.spaces = Spaces.of(self.env)
            self.model = read_model(self.env) if exact else None
            self.resources = resources.pop_all()
        self.is_alone = is_instance(env) or isinstance(self.env, VectorView)
        self.envs, self.workers = [self.env], 1 if self.is_alone else workers

    def __call__(
        self, policy: Any, episodes: int = EPISODES, seed: int = 0, deterministic: bool = False
    ) -> Returns:
        COUNT("episodes", episodes)
        WHOLE("seed", seed)
        if not isinstance(policy, Policy):  # It may remember its episode, so one at a time.
            played = play_episodes(policy, self.env, seed=seed, deterministic=deterministic)
            returns: list[Any] = [x.mean_return for x in islice(played, episodes)]
            return Returns(float(np.mean(returns)), float(np.std(returns)), episodes)
        policy.spaces.require_same(self.spaces, "The policy")
        if self.model is not None:
            probs = policy.table(self.model.legal)
            return self.exact(np.eye(probs.shape[1])[probs.argmax(1)] if deterministic else probs)
        with ExitStack() as resources:
            pool, rng, returns = self._pool(episodes, resources), np.random.default_rng(seed), []
            while (count := min(pool.size, episodes - len(returns))) > 0:
                returns += self._play(pool, count, policy, deterministic, rng).tolist()
        return Returns(float(np.mean(returns)), float(np.std(returns)), episodes)

    def exact(self, probs: Array) -> Returns:
        assert self.model is not None
        limit, cap = time_limit(self.env), episode_cap(self.env)
        mean, std, unfinished = exact_return(self.model, probs, limit or cap)
        if limit is None and unfinished > CAPPED_SHARE:
            warn_of_cap(self.env, cap)
        return Returns(checked_reward(mean), std, episodes=0)

    def close(self) -> None:
        self.resources.close()

    def _pool(self, episodes: int, resources: ExitStack) -> Pool:
        size = min(episodes, SIDE_BY_SIDE)
        if (workers := min(self.workers, size)) > 1:
            pool = WorkerPool(self.source, self.spaces, size, workers, reads_rewards=True)
            return resources.enter_context(closing(pool))
        while len(self.envs) < size and not self.is_alone:
            env = self.resources.enter_context(opened(self.source))
            self.is_alone = env.unwrapped is self.env.unwrapped  # The factory has only the one.
            self.envs += [env] * (not self.is_alone)
        return SerialPool(self.envs[:size], self.spaces, reads_rewards=True)

    @blaming_env()
    def _play(
        self, pool: Pool, count: int, policy: Policy, deterministic: bool, rng: np.random.Generator
    ) -> Array:
        """Play one whole episode in each of `count` copies."""
        returns, live, cap = np.zeros(count), np.arange(count), episode_cap(self.env)
        seen = pool.reset(live.tolist(), [int(rng.integers(2**31)) for _ in live])[0]
        rows, masks = seen.rows, seen.masks
        for _ in range(cap):
            actions = policy.act(rows, deterministic, rng, masks)
            seen = pool.step(live.tolist(), self.spaces.actions.for_env(actions))
            returns[live] += seen.rewards
            goes_on = ~(seen.terminated | seen.truncated)
            live, rows = live[goes_on], seen.rows[goes_on]
            masks = None if seen.masks is None else seen.masks[goes_on]
            if not len(live):
                return returns
        warn_of_cap(self.env, cap)
        return returns


def evaluate(
    policy: Any,
    env: EnvSource,
    *,
    episodes: int | None = None,
    seed: int = 0,
    deterministic: bool = False,
    exact: bool = True,
) -> Returns:
    """Return the true return of a policy, a function from observation to action, or a `predict`.

    A policy's is exact where there is a model, unless `episodes` is given or `exact` is false.
    Otherwise that many episodes are played, by default 100.
    """
    with closing(Evaluator(env, exact=exact and episodes is None)) as evaluator:
        return evaluator(policy, EPISODES if episodes is None else episodes, seed, deterministic)
