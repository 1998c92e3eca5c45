"""The optimality gap of a trainer, once or as a callback."""

from torchgail.finite.dynamics import ModelDynamics
from torchgail.options import COUNT
from torchgail.state import Stateful
from torchgail.theory.gap import Gap, GapMeter
from torchgail.trainers.base import BaseTrainer, StepStats
from torchgail.trainers.loop import Trainer

MAX_GAP_PAIRS = 50_000


def gap_meter(trainer: BaseTrainer) -> GapMeter | None:
    if not isinstance(trainer, Trainer) or trainer.model is None:
        return None
    if trainer.model.num_states * trainer.model.num_actions > MAX_GAP_PAIRS:
        return None
    return GapMeter.of(trainer.objective(), trainer.policy_step.entropy_weight)


def optimality_gap(trainer: BaseTrainer) -> Gap | None:
    """Return the gap of the trainer's current policy, without disturbing its training.

    None means that it is undefined or unknown: for behaviour cloning, without a model or past
    `MAX_GAP_PAIRS` state-action pairs, with another objective than the paper's, or with a ψ that
    depends on θ or is your own, or a reward that does not start at zero. With demonstrations or
    λ > 0, g* also needs a linear reward, cvxpy, and at most `MAX_PROGRAM_PAIRS` pairs.
    """
    meter = gap_meter(trainer)
    return meter(trainer.policy.table()) if meter else None


def return_loss_bound(occupancy_tv: float, gamma: float) -> float:
    """Bound the loss of discounted return under any reward with |r| ≤ 1.

    |V(π_E, r) − V(π_θ, r)| ≤ ‖ν_E − ν_θ‖₁/(1 − γ) = 2 TV/(1 − γ)
    """
    return 2 * occupancy_tv / (1 - gamma)


class TrackGap(Stateful):
    """Adds the gap to `stats.metrics` every so many iterations and at the last, if it is known.

    After T iterations, `gap/last` is g(θ_T) − g*, and `gap/mean` is what the theorems bound:

        (1/T) Σ g(θ_t) − g*   over t = 0, ..., T − 1

    If `every` is above 1, each measurement stands for the iterates up to the next.
    `gap/is_lower_bound` is 1 if any measurement so far was only a lower bound.
    """

    saved = ("total", "count", "last", "is_lower_bound")

    def __init__(self, every: int = 1) -> None:
        COUNT("The gap's interval", every)
        self.every = every
        self.total, self.count, self.last, self.is_lower_bound = 0.0, 0, 0.0, False
        self.trainer: BaseTrainer | None = None
        self.meter: GapMeter | None = None

    def __call__(self, trainer: BaseTrainer, stats: StepStats) -> None:
        if trainer is not self.trainer:
            self.trainer, self.meter = trainer, gap_meter(trainer)
        if self.meter is None:
            return
        if not self.count:
            # The chain still follows the policy from before this iteration.
            assert isinstance(trainer, Trainer)
            assert isinstance(trainer.dynamics, ModelDynamics)
            self.last, self.is_lower_bound = self.meter(trainer.dynamics.chain.probs)
        self.total, self.count = self.total + self.last, self.count + 1
        if stats.iteration % self.every and stats.iteration != trainer.iterations:
            return
        self.last, is_lower_bound = self.meter(trainer.policy.table())
        self.is_lower_bound |= is_lower_bound
        stats.metrics["gap/last"] = self.last
        stats.metrics["gap/mean"] = self.total / self.count
        stats.metrics["gap/is_lower_bound"] = float(self.is_lower_bound)
