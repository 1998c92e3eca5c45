"""Comparing a learner with its expert during training, by return and by occupancy."""

from typing import Any

import numpy as np

from torchgail.analysis.evaluation import Evaluator
from torchgail.demos.demonstrations import Demonstrations
from torchgail.environments import EnvSource
from torchgail.errors import InputError
from torchgail.finite.planning import exact_return
from torchgail.finite.solving import occupancy
from torchgail.models.policies import TINY, Policy
from torchgail.options import COUNT
from torchgail.spaces import Array
from torchgail.state import Stateful
from torchgail.theory.objective import expert_occupancy
from torchgail.trainers.base import StepStats
from torchgail.trainers.callbacks import checked_every, is_due
from torchgail.trainers.experts import prepare_expert


class ExpertBaseline:
    """Exact for a policy on a model, and otherwise what the expert's episodes show.

    Attributes:
        occupancy: ν_E as a pair vector, if the environment has a model.
        probs: π_E in that case, shape [S, A]; zero at states that no demonstration visits.
    """

    def __init__(self, expert: Any, evaluator: Evaluator, gamma: float) -> None:
        model, spaces, env = evaluator.model, evaluator.spaces, evaluator.envs[0]
        self.model, self.gamma = model, gamma
        self.mean_return: float | None = None
        self.occupancy: Array | None = None
        self.probs: Array | None = None
        if expert is None:  # Training on the true reward has none.
            return
        expert = prepare_expert(expert, env, spaces, np.random.default_rng(0), as_table=bool(model))
        if model is not None:
            self.occupancy = expert_occupancy(expert, spaces, model, gamma)[1]
        if isinstance(expert, Demonstrations):
            self.mean_return = expert.mean_return
            if self.occupancy is not None:
                pairs = self.occupancy[:-1].reshape(spaces.num_states, -1)
                self.probs = pairs / pairs.sum(1, keepdims=True).clip(min=TINY)
        else:
            assert model is not None
            self.mean_return, self.probs = exact_return(model, expert, evaluator.limit)[0], expert

    def occupancy_tv(self, policy: Policy) -> float | None:
        """Return ½ Σ |ν_E − ν_θ|, if there is a model."""
        if self.model is None or self.occupancy is None:
            return None
        learner = occupancy(self.model, policy.table(), self.gamma)
        return float(np.abs(self.occupancy - learner).sum() / 2)


class Evaluate(Stateful):
    """Adds `eval/return`, `eval/expert_return` and `eval/occupancy_tv` to `stats.metrics`.

    Args:
        env: An id, a function that makes the environment, or an instance of its own.
        every: Iterations between evaluations. By default 20 a run if exact, and otherwise 10.
        episodes: How many to play each time, where there is no model.
        expert: Whom to compare with. By default, what the trainer learns from.

    Attributes:
        curve: The iteration, training steps and return of each evaluation.
    """

    saved = ("curve",)

    def __init__(
        self, env: EnvSource, every: int | None = None, episodes: int = 5, expert: Any = None
    ) -> None:
        COUNT("episodes", episodes)
        self.evaluator, self.every, self.episodes = Evaluator(env), checked_every(every), episodes
        self.expert = expert
        self.curve: list[list[float]] = []
        self._baseline: ExpertBaseline | None = None

    def __call__(self, trainer: Any, stats: StepStats) -> None:
        if is_due(trainer, self.every, 10 if self.evaluator.model is None else 20):
            stats.metrics.update(self.measure(trainer))

    def baseline(self, trainer: Any) -> ExpertBaseline:
        if self._baseline is None:
            expert = trainer.expert_data if self.expert is None else self.expert
            self._baseline = ExpertBaseline(expert, self.evaluator, trainer.problem.gamma)
        return self._baseline

    def measure(self, trainer: Any) -> dict[str, float]:
        if (
            self.evaluator.model is None
            and self.evaluator.envs[0].unwrapped is trainer.env.unwrapped
        ):
            raise InputError(
                "Evaluating on the instance that training steps would cut its episodes. "
                "Give Evaluate an id, a factory or a second instance."
            )
        baseline = self.baseline(trainer)
        mean = self.evaluator(trainer.policy, self.episodes, seed=trainer.iteration).mean
        self.curve.append([trainer.iteration, trainer.env_steps, mean])
        metrics = {
            "eval/return": mean,
            "eval/expert_return": baseline.mean_return,
            "eval/occupancy_tv": baseline.occupancy_tv(trainer.policy),
        }
        return {name: value for name, value in metrics.items() if value is not None}
