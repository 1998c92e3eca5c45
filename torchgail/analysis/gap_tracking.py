"""A callback that follows the optimality gap through training."""

from torchgail.analysis.gap import GapMeter
from torchgail.options import COUNT
from torchgail.sampling.model_chain import ModelChain
from torchgail.trainers.base import BaseTrainer, StepStats
from torchgail.trainers.loop import Trainer


class TrackGap:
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
            self.trainer, self.meter = trainer, GapMeter.of(trainer)
        if self.meter is None:
            return
        if not self.count:
            # The sampler still follows the policy from before this iteration.
            assert isinstance(trainer, Trainer)
            assert isinstance(trainer.sampler, ModelChain)
            self.last, self.is_lower_bound = self.meter(trainer.sampler.probs)
        self.total, self.count = self.total + self.last, self.count + 1
        if stats.iteration % self.every and stats.iteration != trainer.iterations:
            return
        self.last, is_lower_bound = self.meter(trainer.policy.table())
        self.is_lower_bound |= is_lower_bound
        stats.metrics["gap/last"] = self.last
        stats.metrics["gap/mean"] = self.total / self.count
        stats.metrics["gap/is_lower_bound"] = float(self.is_lower_bound)
