"""What an ending is worth on a continuous space.

One absorbing reward cannot tell a crash from a landing. A free network can, but it also scores
every way of reaching a goal as bad except the expert's own. So the network only ranks endings, and
their level comes from how often each side ends.
"""

import numpy as np
import torch

from torchgail.models.rewards import Reward
from torchgail.rollouts.replay import Replay
from torchgail.state import Stateful

RECENT_ENDINGS = 64
# For endings that random play meets as often as the expert does, and for those that it never meets.
GAIN, HIGHEST_LEVEL, TRUST = (2.0, 20.0), (1.0, 3.0), (1.0, 0.0)


def contrast(expert: float, learner: float) -> float:
    """Compute (ν_E − ν_θ)/(ν_E + ν_θ), the best reward of one state under `VisitWeighted`."""
    return (expert - learner) / ((expert + learner) or 1.0)


class EndingLevel(Stateful):
    """Centres the scores of the learner's recent endings on a level.

    The level is a multiple of the `contrast` of the two sides' absorbing shares, so it turns
    negative whenever the learner ends more often than the expert.

    Args:
        rarity: From 0 to 1, how much less often random play ends than the expert. Where ending is
            itself a feat, any ending shows that it was done, and a step saved is worth more.
    """

    saved = ("rarity",)

    def __init__(self, expert_share: float, replay: Replay, rarity: float) -> None:
        self.expert_share, self.replay, self.rarity = expert_share, replay, rarity

    @torch.no_grad()
    def settle(self, reward: Reward) -> None:
        replay = self.replay
        gain, highest, trust = (
            np.interp(self.rarity, (0, 1), x) for x in (GAIN, HIGHEST_LEVEL, TRUST)
        )
        level = np.clip(gain * contrast(self.expert_share, replay.end_share), -1, highest)
        reward.ending_trust.fill_(trust)
        reward.ending_level.fill_(level)
        if len(recent := replay.endings[-RECENT_ENDINGS:]):
            scores = reward.ending_score(replay.problem.inputs(replay.held.next_inputs[recent]))
            reward.ending_level.sub_(scores.mean(), alpha=trust)
