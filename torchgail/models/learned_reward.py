"""Putting a learned reward on an environment."""

from copy import deepcopy
from typing import Any

import gymnasium as gym

from torchgail.environments import Env
from torchgail.models.rewards import Reward
from torchgail.options import DISCOUNT
from torchgail.spaces import Spaces


class LearnedReward(gym.Wrapper[Any, Any, Any, Any]):
    """Pays r(s, a) in place of the environment's reward, which moves to `info["true_reward"]`.

    Training values a termination as an endless stay in the absorbing state. So a terminating step
    also pays that stay's worth, γ r(absorbing)/(1 − γ).

    Args:
        gamma: The discount of whatever learns from this reward; best, the one it was trained with.
    """

    def __init__(self, env: Env, reward: Reward, gamma: float) -> None:
        super().__init__(env)
        DISCOUNT("gamma", gamma)
        reward.spaces.require_same(Spaces.of(env), "The reward")
        self.reward, self.gamma = reward, gamma
        self._observation: Any = None

    def reset(self, **kwargs: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(**kwargs)
        self._remember(observation)
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, true_reward, terminated, truncated, info = self.env.step(action)
        paid = self.reward.predict(self._observation, action)
        if terminated:
            last_step = self.reward.inputs([self._observation, observation]).chunk(2)
            ending = self.reward.ending(*last_step)[0, self.reward.columns(action)].mean().item()
            paid += self.gamma / (1 - self.gamma) * ending
        self._remember(observation)
        return observation, paid, terminated, truncated, {**info, "true_reward": true_reward}

    def _remember(self, observation: Any) -> None:
        # A copy, because some environments write every observation into one buffer.
        self._observation = deepcopy(observation)
