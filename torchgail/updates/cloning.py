"""Behaviour cloning: the baseline, GAIL's start, and its prior."""

import copy
import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torchgail.demos.demonstrations import Demonstrations
from torchgail.devices import as_tensor
from torchgail.errors import InputError
from torchgail.models.networks import training
from torchgail.models.optimizer import Adam
from torchgail.models.policies import Policy, TablePolicy
from torchgail.problem import Problem
from torchgail.sections import Cloning
from torchgail.spaces import Array
from torchgail.state import Stateful
from torchgail.steps import ActionValues
from torchgail.updates.policy_step import mean_entropy

ROUND = 20  # The Adam steps between two looks at the result.
PATIENCE = 10  # The rounds without a better held-out likelihood after which cloning stops.
LAST_RATE = 0.05
LEAST_DOUBT = 0.02
PRIOR_FLOOR = 0.01  # The prior can make an action unlikely, but never rule it out.


def cloning_rounds(options: Cloning, steps: int) -> int:
    """Return the rounds that make up the epochs; a table takes one."""
    if options.epochs is None:
        return 1
    return math.ceil(options.epochs * math.ceil(steps / options.batch) / ROUND)


class Cloner(Stateful):
    """Maximises the likelihood of the expert's actions, a round at a time.

    Args:
        expert: Demonstrations, or the expert's probabilities at every state.
        opening: A table keeps this chance of a random action, since a mirror step can only raise
            a probability that is above 0.
    """

    saved = ("optimizer", "steps", "queue", "best", "best_score", "waited")

    def __init__(
        self,
        policy: Policy,
        expert: Demonstrations | Array,
        options: Cloning,
        problem: Problem,
        opening: float = 0.0,
    ) -> None:
        self.policy, self.options, self.problem, self.opening = policy, options, problem, opening
        spaces, self.legal = policy.spaces, None
        if isinstance(expert, Demonstrations):
            space, self.inputs = spaces.actions, problem.kept(expert.observations)
            taken = space.only(space.columns(expert.actions))
            self.targets: Array = space.allowed(taken)
            if expert.action_masks is not None:
                self.legal = space.allowed(expert.action_masks | taken)
                policy.note_legal(self.inputs, expert.action_masks)
        else:
            self.inputs, self.targets = np.arange(spaces.num_states), expert
        self.rounds = cloning_rounds(options, len(self.inputs))
        self.trained = len(self.inputs) - math.ceil((options.held_out or 0) * len(self.inputs))
        if not self.trained:
            raise InputError("cloning.held_out leaves no step to train on. Lower it.")
        self.optimizer = None if isinstance(policy, TablePolicy) else Adam(policy)
        self.steps, self.queue = 0, np.arange(0)
        self.best: dict[str, Any] | None = None
        self.best_score, self.waited = -math.inf, 0

    @property
    def has_stopped(self) -> bool:
        return self.waited >= PATIENCE

    def batch(self, rows: Array | slice) -> tuple[Tensor, Tensor]:
        """Return log π at these rows, and the expert's choices there."""
        like = next(self.policy.parameters())
        targets = as_tensor(self.targets[rows], like.device, like.dtype)
        legal = None if self.legal is None else as_tensor(self.legal[rows], like.device)
        return self.policy(self.problem.inputs(self.inputs[rows]).to(like.device), legal), targets

    def finish(self) -> None:
        while self.steps < self.rounds * ROUND and not self.has_stopped:
            self.improve()

    def improve(self, is_last: bool = False) -> None:
        """Count a table's actions, leaving unseen states uniform, or take a round of Adam steps."""
        if isinstance(self.policy, TablePolicy):
            counts = np.full(tuple(self.policy.weight.shape), 1e-12)
            np.add.at(counts, self.inputs, self.targets)
            probs = (1 - self.opening) * counts / counts.sum(1, keepdims=True)
            self.policy.assign(torch.from_numpy(probs + self.opening / probs.shape[1]))
            self.steps += ROUND
            return
        assert self.optimizer is not None
        with training(self.policy), torch.enable_grad():
            for _ in range(ROUND):
                log_probs, targets = self.batch(self._next_rows())
                share = max(LAST_RATE, 1 - self.steps / (self.rounds * ROUND))
                loss = (log_probs * targets).sum() / -len(targets)
                self.optimizer.minimize(loss, share * self.options.rate)
                self.steps += 1
        if self.trained < len(self.inputs):
            self._keep_best(is_last or self.steps >= self.rounds * ROUND)

    def _next_rows(self) -> Array:
        size = min(self.options.batch, self.trained)
        if len(self.queue) < size:
            self.queue = np.append(self.queue, self.problem.rng.permutation(self.trained))
        rows, self.queue = self.queue[:size], self.queue[size:]
        return rows

    @torch.no_grad()
    def _keep_best(self, is_last: bool) -> None:
        log_probs, targets = self.batch(slice(self.trained, None))
        score, self.waited = (log_probs * targets).sum().item(), self.waited + 1
        if score > self.best_score:
            self.best, self.best_score = copy.deepcopy(dict(self.policy.state_dict())), score
            self.waited = 0
        if self.best and (is_last or self.has_stopped):
            self.policy.load_state_dict(self.best)


class ClonedPrior(Stateful):
    """Adds λh log(π_clone/π) to Q, the slope of −λh KL(π ‖ π_clone).

    h is the clone's mean entropy, as a share of the most, plus `LEAST_DOUBT`. A reward that is
    trained against the whole replay cannot hold a policy at the odds of a random expert, and the
    clone can. A sure expert needs that less, and its clone's errors then only get in the way.
    """

    saved = ("clone",)

    def __init__(self, clone: Policy | None, weight: float) -> None:
        self.clone, self.weight = clone, weight

    @torch.no_grad()
    def __call__(self, values: ActionValues) -> ActionValues:
        if self.clone is None:
            return values
        log_probs = self.clone(values.inputs, values.legal)
        doubt = mean_entropy(log_probs, values.weights) / math.log(max(log_probs.shape[-1], 2))
        ratio = (log_probs.exp() + PRIOR_FLOOR) / (values.log_probs.exp() + PRIOR_FLOOR)
        leaning = self.weight * (doubt + LEAST_DOUBT) * ratio.log()
        return values._replace(q_values=values.q_values + leaning).within(values.legal)
