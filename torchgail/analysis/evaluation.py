"""A policy's true return, from Gymnasium's own environments or exactly from a model."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from torchgail.environments import FALLBACK_TIME_LIMIT, Env, EnvSource, make_env, time_limit
from torchgail.finite.planning import exact_return
from torchgail.finite.reading import read_model
from torchgail.models.policies import Policy
from torchgail.options import COUNT, WHOLE, instance_of
from torchgail.spaces import Spaces

EPISODES, SIDE_BY_SIDE = 100, 25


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
    """Scores policies on one environment, again and again, without touching training's state."""

    def __init__(self, env: EnvSource, *, exact: bool = True) -> None:
        self.source, self.envs = env, [make_env(env)]
        self.spaces = Spaces.of(self.envs[0])
        self.model = read_model(self.envs[0]) if exact else None
        self.limit = time_limit(self.envs[0]) or FALLBACK_TIME_LIMIT

    def __call__(
        self, policy: Policy, episodes: int = EPISODES, seed: int = 0, deterministic: bool = False
    ) -> Returns:
        instance_of(Policy)("policy", policy)
        COUNT("episodes", episodes)
        WHOLE("seed", seed)
        policy.spaces.require_same(self.spaces, "The policy")
        if self.model is not None:
            probs = policy.table()
            if deterministic:
                probs = np.eye(probs.shape[1])[probs.argmax(1)]
            return Returns(*exact_return(self.model, probs, self.limit), episodes=0)
        while len(self.envs) < min(episodes, SIDE_BY_SIDE):
            env = make_env(self.source)
            if env.unwrapped is self.envs[0].unwrapped:  # An instance plays one episode at a time.
                break
            self.envs.append(env)
        rng, returns = np.random.default_rng(seed), list[float]()
        while len(returns) < episodes:
            envs = self.envs[: episodes - len(returns)]
            returns += self._play(envs, lambda rows: policy.act(rows, deterministic, rng), rng)
        return Returns(float(np.mean(returns)), float(np.std(returns)), episodes)

    def _play(
        self,
        envs: list[Env],
        act: Callable[[list[object]], np.typing.NDArray[np.int64]],
        rng: np.random.Generator,
    ) -> list[float]:
        """Play one whole episode in each environment."""
        returns = [0.0] * len(envs)
        live = {i: env.reset(seed=int(rng.integers(2**31)))[0] for i, env in enumerate(envs)}
        for _ in range(self.limit):
            for i, action in zip(list(live), act(list(live.values())).tolist(), strict=True):
                live[i], reward, terminated, truncated, _ = envs[i].step(action)
                returns[i] += float(reward)
                if terminated or truncated:
                    del live[i]
            if not live:
                break
        return returns


def evaluate(
    policy: Policy,
    env: EnvSource,
    *,
    episodes: int | None = None,
    seed: int = 0,
    deterministic: bool = False,
    exact: bool = True,
) -> Returns:
    """Return the policy's true return.

    It is exact where there is a model, unless `episodes` is given or `exact` is false. Otherwise
    that many episodes are played, by default 100.
    """
    evaluator = Evaluator(env, exact=exact and episodes is None)
    return evaluator(policy, EPISODES if episodes is None else episodes, seed, deterministic)
