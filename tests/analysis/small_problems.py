"""Random MDPs as dense arrays, and trainers on them that set everything the gap depends on."""

import numpy as np
import torch

import torchgail
from torchgail.envs import Outcomes, TableEnv

STATES, ACTIONS, GAMMA = 6, 3, 0.8
PAIRS = STATES * ACTIONS + 1


class SmallMDP:
    """Each step may lead to any state, or terminate. The expert is a random table."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.moves = rng.dirichlet(np.full(STATES + 1, 0.4), (STATES, ACTIONS))
        self.start = rng.dirichlet(np.ones(STATES))
        self.expert = self.random_policy()

    def random_policy(self):
        return self.rng.dirichlet(np.full(ACTIONS, 0.7), STATES)

    def env(self):
        branches = np.broadcast_to(np.arange(STATES + 1), self.moves.shape)
        outcomes = Outcomes(self.moves, branches % STATES, 0 * self.moves, branches == STATES)
        return TableEnv(outcomes, self.start)

    def demos(self):
        def act(state):
            return self.rng.choice(ACTIONS, p=self.expert[state])

        return torchgail.record_demonstrations(act, self.env(), episodes=4)

    def flow(self):
        """Return M and c such that the occupancies are the ν ≥ 0 with Mν = c."""
        leaving = np.eye(STATES + 1)[np.arange(PAIRS) // ACTIONS]
        entering = np.vstack([self.moves.reshape(PAIRS - 1, -1), leaving[-1]])
        return (leaving - GAMMA * entering).T, (1 - GAMMA) * np.append(self.start, 0)

    def occupancy(self, policy):
        """Sum the series that defines ν."""
        total, states = np.zeros(PAIRS), np.append(self.start, 0)
        for t in range(200):
            pairs = states[:-1, None] * policy
            total += (1 - GAMMA) * GAMMA**t * np.append(pairs, states[-1])
            states = np.einsum("sa,sat->t", pairs, self.moves) + np.eye(STATES + 1)[-1] * states[-1]
        return total

    def trainer(self, expert=None, *, region="ball", radius=1.0, ascent=None, **options):
        ascent = ascent or torchgail.RewardAscent(region=region, radius=radius)
        defaults = {"reward": "table", "regularizer": torchgail.L2(mu=1.0), "q": "exact"}
        expert = self.expert if expert is None else expert
        options = defaults | {"gamma": GAMMA, "step_size": 0.5, "ascent": ascent} | options
        return torchgail.TRPOTrainer(self.env(), expert, **options)


def set_policy(trainer, policy):
    trainer.policy.assign(torch.from_numpy(policy))


def rewards_of_weights(trainer):
    """Return r at every pair as a function of the flat α − α₀, in double precision."""
    reward, states = trainer.reward, torch.arange(STATES)
    fixed = {name: value.double() for name, value in reward.state_dict().items()}
    learned = {name: w.shape for name, w in reward.named_parameters() if w.requires_grad}

    def rewards(displacement):
        pieces = (trainer.ascent.origin + displacement).split([s.numel() for s in learned.values()])
        weights = {n: piece.view(s) for (n, s), piece in zip(learned.items(), pieces, strict=True)}
        values = torch.func.functional_call(reward, fixed | weights, states)
        return torch.cat([values.ravel(), weights["absorbing"]])

    return rewards
