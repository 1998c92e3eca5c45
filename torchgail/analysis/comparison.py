"""Comparing a learner with its expert during training, by return and by occupancy."""

from typing import Any

import numpy as np

from torchgail.analysis.evaluation import Evaluator
from torchgail.demos.demonstrations import Demonstrations
from torchgail.environments import EnvSource
from torchgail.finite.solving import occupancy
from torchgail.models.policies import TINY, Policy
from torchgail.options import COUNT
from torchgail.spaces import Array
from torchgail.state import Stateful
from torchgail.theory.objective import expert_occupancy
from torchgail.trainers.base import StepStats
from torchgail.trainers.callbacks import checked_every, is_due
from torchgail.trainers.experts import prepare_expert
from torchgail.vectors import VectorView


class ExpertBaseline:
    """Exact for a policy on a model, and otherwise what the expert's episodes show.

    Attributes:
        occupancy: ν_E as a pair vector, if the environment has a model.
        probs: π_E in that case, shape [S, A]; zero at states that no demonstration visits.
    """

    def __init__(self, expert: Any, evaluator: Evaluator, gamma: float) -> None:
        model, spaces, env = evaluator.model, evaluator.spaces, evaluator.env
        self.model, self.gamma = model, gamma
        self.mean_return: float | None = None
        self.occupancy: Array | None = None
        self.probs: Array | None = None
        if expert is None:  # Training on the true reward has none.
            return
        if not isinstance(expert, Demonstrations):
            rng = np.random.default_rng(0)
            expert = prepare_expert(expert, env, spaces, rng, as_table=bool(model))
        if model is not None:
            self.occupancy = expert_occupancy(expert, spaces, model, gamma)[1]
        if isinstance(expert, Demonstrations):
            self.mean_return = expert.mean_return
            if self.occupancy is not None:
                pairs = self.occupancy[:-1].reshape(spaces.num_states, -1)
                self.probs = pairs / pairs.sum(1, keepdims=True).clip(min=TINY)
        else:
            assert model is not None
            self.mean_return, self.probs = evaluator.exact(expert).mean, expert

    def occupancy_tv(self, policy: Policy) -> float | None:
        """Return ½ Σ |ν_E − ν_θ|, if there is a model."""
        if self.model is None or self.occupancy is None:
            return None
        learner = occupancy(self.model, policy.table(self.model.legal), self.gamma)
        return float(np.abs(self.occupancy - learner).sum() / 2)


def trainer_evaluator(trainer: Any, env: EnvSource | None = None) -> Evaluator:
    """Evaluate as the trainer samples: in its workers, or on its one instance."""
    sampling, source = trainer.settings.sampling, trainer.source if env is None else env
    is_shared = source is trainer.source or (isinstance(source, str) and source == trainer.source)
    if is_shared and (isinstance(trainer.env, VectorView) or (sampling and sampling.chains == 1)):
        source = trainer.env
    return Evaluator(source, workers=(sampling and sampling.workers) or 1)


class Evaluate(Stateful):
    """Adds `eval/return`, `eval/expert_return` and `eval/occupancy_tv` to `stats.metrics`.

    Args:
        env: By default the trainer's, with its workers. A trainer with one chain then lends its
            instance, and starts a new episode afterwards.
        every: Iterations between evaluations. By default 20 a run if exact, and otherwise 10.
        episodes: How many to play each time, where there is no model.
        expert: Whom to compare with. By default, what the trainer learns from.

    Attributes:
        curve: The iteration, training steps and return of each evaluation.
    """

    saved = ("curve",)

    def __init__(
        self,
        env: EnvSource | None = None,
        every: int | None = None,
        episodes: int = 5,
        expert: Any = None,
    ) -> None:
        COUNT("episodes", episodes)
        self.env, self.every, self.episodes = env, checked_every(every), episodes
        self._evaluator: Evaluator | None = None
        self.expert = expert
        self.curve: list[list[float]] = []
        self._baseline: ExpertBaseline | None = None

    def __call__(self, trainer: Any, stats: StepStats) -> None:
        if is_due(trainer, self.every, 10 if self.evaluator(trainer).model is None else 20):
            stats.metrics.update(self.measure(trainer))

    def evaluator(self, trainer: Any) -> Evaluator:
        """Open the environment, which the trainer will close."""
        if self._evaluator is None:
            self._evaluator = trainer_evaluator(trainer, self.env)
            trainer.resources.callback(self.close)
        return self._evaluator

    def close(self) -> None:
        if self._evaluator is not None:
            self._evaluator.close()
            self._evaluator = None

    def baseline(self, trainer: Any) -> ExpertBaseline:
        if self._baseline is None:
            expert = trainer.expert_data if self.expert is None else self.expert
            self._baseline = ExpertBaseline(expert, self.evaluator(trainer), trainer.problem.gamma)
        return self._baseline

    def measure(self, trainer: Any) -> dict[str, float]:
        baseline = self.baseline(trainer)
        mean = self.evaluator(trainer)(trainer.policy, self.episodes, seed=trainer.iteration).mean
        self.curve.append([trainer.iteration, trainer.env_steps, mean])
        metrics = {
            "eval/return": mean,
            "eval/expert_return": baseline.mean_return,
            "eval/occupancy_tv": baseline.occupancy_tv(trainer.policy),
        }
        return {name: value for name, value in metrics.items() if value is not None}
