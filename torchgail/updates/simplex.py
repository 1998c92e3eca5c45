"""PPG, FWPG and TRPO: a rule on each state's simplex, for tables and networks alike."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from torchgail.devices import take
from torchgail.errors import InputError
from torchgail.models.networks import training
from torchgail.models.optimizer import Adam
from torchgail.models.policies import Policy, TablePolicy
from torchgail.sections import AUTO, list_defaults
from torchgail.steps import ActionValues, by_state
from torchgail.updates.policy_step import PolicyStep, advantages
from torchgail.updates.rules import frank_wolfe_step, mirror_step, projected_step


@dataclass(kw_only=True, eq=False)
class SimplexStep(PolicyStep):
    """Subclass this and write `target`. A table becomes the target; a network is fitted to it.

    Attributes:
        fit_steps: The Adam steps on the cross-entropy to the target.
        fit_rate: Their learning rate, which shrinks with η.
        batch: The states in each of them.
    """

    saved: ClassVar[tuple[str, ...]] = ("optimizer",)

    fit_steps: int = AUTO
    fit_rate: float = AUTO
    batch: int = AUTO

    def start(self, policy: Policy) -> None:
        self.optimizer = None if isinstance(policy, TablePolicy) else Adam(policy)

    def target(self, values: ActionValues, step_size: float) -> Tensor:
        """Return the next policy's probabilities at `values.inputs`, shape [n, actions]."""
        raise NotImplementedError

    def fit_weights(self, values: ActionValues) -> Tensor:
        """Return how much each state counts when a network is fitted, shape [n]."""
        return values.weights

    def update(self, policy: Policy, values: ActionValues, step_size: float) -> None:
        target = self.target(values, step_size)
        if (legal := values.legal) is not None:
            target = (target + torch.finfo(target.dtype).tiny) * legal
            target = target / target.sum(-1, keepdim=True)
        if isinstance(policy, TablePolicy):
            policy.assign(target)
            return
        assert self.optimizer is not None
        rate = self.fit_rate * step_size / self.step_size
        weights = self.fit_weights(values).cpu().numpy().cumsum()
        with training(policy):
            for _ in range(self.fit_steps):
                points = self.problem.rng.random(self.batch) * weights[-1]
                rows = weights[:-1].searchsorted(points, side="right")
                allowed = None if legal is None else take(legal, rows)
                log_probs = policy(take(values.inputs, rows), allowed)
                log_likelihood = (log_probs * take(target, rows)).sum()
                self.optimizer.minimize(log_likelihood / -self.batch, rate)


@dataclass(kw_only=True, eq=False)
class GradientStep(SimplexStep):
    """A rule that follows eq. 3, ∇V(s, a) = d(s) Q(s, a)/(1 − γ).

    Attributes:
        averaging: For a table, the share of the running average of gradients that an iteration
            keeps. It tames the noise that an argmax or a large step would follow.
    """

    saved = ("optimizer", "average")

    averaging: float = AUTO

    def start(self, policy: Policy) -> None:
        super().start(policy)
        self.average: Tensor | float = 0.0

    def gradient(self, values: ActionValues) -> Tensor:
        if self.optimizer is not None:  # A network's states are drawn from d already.
            return values.q_values
        # Neither rule notices a constant in a row, and advantages average better than Q.
        latest = values.weights[:, None] * advantages(values) / (1 - self.problem.gamma)
        self.average = self.averaging * self.average + (1 - self.averaging) * latest
        return self.average


@dataclass(kw_only=True, eq=False)
class PPG(GradientStep):
    """Projected policy gradient, eq. 3 and 4."""

    def target(self, values: ActionValues, step_size: float) -> Tensor:
        return projected_step(values.log_probs.exp(), self.gradient(values), step_size)


@dataclass(kw_only=True, eq=False)
class FWPG(GradientStep):
    """Frank-Wolfe policy gradient, eq. 3 and 5."""

    def start(self, policy: Policy) -> None:
        if self.step_size > 1:
            raise InputError(
                f"algo.step_size is {self.step_size}, but a Frank-Wolfe step above 1 leaves the "
                "simplex. Choose at most 1."
            )
        super().start(policy)

    def target(self, values: ActionValues, step_size: float) -> Tensor:
        return frank_wolfe_step(values.log_probs.exp(), self.gradient(values), step_size)

    def fit_weights(self, values: ActionValues) -> Tensor:
        """Count a state by the lead of its best action, since a narrow one is mostly noise."""
        best = values.q_values.topk(min(2, values.q_values.shape[-1])).values
        return values.weights * by_state(best[..., 0] - best[..., -1])


@dataclass(kw_only=True, eq=False)
class TRPO(SimplexStep):
    """The mirror step of eq. 7.

    Attributes:
        entropy: λ. Above 0, the MDP is regularised as in Theorem 4.
    """

    entropy: float = AUTO

    @property
    def name(self) -> str:
        return super().name + ("_reg" if self.entropy else "")

    @property
    def entropy_weight(self) -> float:
        return self.entropy

    def start(self, policy: Policy) -> None:
        if self.step_size * self.entropy > 1:
            raise InputError(
                f"algo.step_size times algo.entropy is {self.step_size * self.entropy:g}, but "
                "above 1 the step reverses the policy's preferences. Lower one of them."
            )
        super().start(policy)

    def target(self, values: ActionValues, step_size: float) -> Tensor:
        return mirror_step(values.log_probs, values.q_values, step_size, self.entropy)


list_defaults("algo", PPG, FWPG, TRPO)
