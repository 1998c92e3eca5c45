"""What an ending is worth, given where it happened.

One absorbing reward cannot tell a crash from a landing. A reward for each place can, but it also
scores every way of reaching a goal as bad except the expert's own. Which of the two errors matters
shows in the `rarity` of endings: where random play seldom ends, any ending is a feat.
"""

import numpy as np
import torch

from torchgail.models.rewards import Reward
from torchgail.rollouts.replay import Replay
from torchgail.state import Stateful
from torchgail.steps import Steps

RECENT_ENDINGS = 64
# For endings that random play meets as often as the expert does, and for those that it never meets.
GAIN, HIGHEST_LEVEL, TRUST = (2.0, 20.0), (1.0, 3.0), (1.0, 0.0)
IMAGE_GAIN = (6.0, 20.0)  # A reward that knows the expert's frames by heart says little else.


def contrast(expert: float, learner: float) -> float:
    """Compute (ν_E − ν_θ)/(ν_E + ν_θ), the best reward of one state under `VisitWeighted`."""
    return (expert - learner) / ((expert + learner) or 1.0)


def rarity(expert: float, random_play: float) -> float:
    """Tell, from 0 to 1, how much less often random play ends than the expert."""
    return max(0.0, contrast(expert, random_play))


class EndingDoubt(Stateful):
    """On a finite space, values an ending where the expert had none at its step's own reward.

    Otherwise a learner that has left the expert's few states does best to jump into a hole. The
    first iteration's batch stands for random play.
    """

    saved = ("is_settled",)

    def __init__(self, expert: Steps) -> None:
        self.end_weights, self.is_settled = expert.end_weights, False

    def settle(self, reward: Reward, learner: Steps) -> None:
        if not self.is_settled:
            doubt = 1 - rarity(self.end_weights.sum().item(), learner.end_weights.sum().item())
            reward.ending_doubt.copy_(doubt * (self.end_weights == 0))
            self.is_settled = True


class EndingLevel(Stateful):
    """On a continuous space, lets the network only rank endings, about a level.

    The level is a multiple of the `contrast` of the two sides' absorbing shares, so it turns
    negative whenever the learner ends more often than the expert. The rarer endings are, the more
    a step saved is worth, and the less their place matters.
    """

    saved = ("rarity",)

    def __init__(self, expert_absorbed: float, replay: Replay, how_rare: float) -> None:
        self.expert_absorbed, self.replay, self.rarity = expert_absorbed, replay, how_rare

    @torch.no_grad()
    def settle(self, reward: Reward, learner: Steps) -> None:
        replay = self.replay
        gains = IMAGE_GAIN if replay.problem.frames else GAIN
        gain, highest, trust = (
            np.interp(self.rarity, (0, 1), x) for x in (gains, HIGHEST_LEVEL, TRUST)
        )
        level = np.clip(gain * contrast(self.expert_absorbed, replay.end_share), -1, highest)
        reward.ending_trust.fill_(trust)
        reward.ending_level.fill_(level)
        if len(recent := replay.endings[-RECENT_ENDINGS:]):
            scores = reward.ending_score(replay.problem.inputs(replay.held.next_inputs[recent]))
            reward.ending_level.sub_(scores.mean(), alpha=trust)
