"""The learner's side where there is no model."""

from torchgail.models.optimizer import decayed
from torchgail.models.policies import Policy
from torchgail.models.rewards import Reward, TrueReward
from torchgail.rollouts.chain import EnvChain
from torchgail.rollouts.network_critic import NetworkCritic
from torchgail.rollouts.replay import Replay
from torchgail.rollouts.table_critic import TableCritic
from torchgail.state import Stateful
from torchgail.steps import ActionValues, Steps

EXPLORATION_HALF_LIFE = 50_000  # Steps.


class SampledDynamics(Stateful):
    """Environments fill a replay, on which the reward and a critic are trained."""

    saved = ("chain", "replay", "critic")

    def __init__(
        self, chain: EnvChain, replay: Replay, critic: TableCritic | NetworkCritic
    ) -> None:
        self.chain, self.replay, self.critic = chain, replay, critic

    @property
    def env_steps(self) -> int:
        return self.chain.env_steps

    def collect(self, policy: Policy) -> None:
        sampling = self.replay.sampling
        # The critic can only compare actions that are still tried once the policy is sure.
        exploration = decayed(sampling.exploration or 0.0, EXPLORATION_HALF_LIFE, self.env_steps)
        if (lost := self.chain.recover()).any():
            self.replay.cut(lost)
        self.replay.add(steps := self.chain.play(policy, sampling.steps, exploration))
        policy.note_legal(steps.inputs, steps.masks)

    def sample(self) -> Steps:
        return self.replay.sample()

    def action_values(self, policy: Policy, reward: Reward, entropy: float) -> ActionValues:
        if isinstance(reward, TrueReward):
            reward.observe(self.replay.held.rewards[self.replay.newest])
        return self.critic.estimate(self.replay, policy, reward, entropy)
