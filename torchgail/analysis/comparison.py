"""The expert as a yardstick: its return and occupancy, and a learner's distance from them."""

from typing import Any

import numpy as np

from torchgail.analysis.evaluation import Evaluator
from torchgail.demos.demonstrations import Demonstrations
from torchgail.mdp.planning import exact_return
from torchgail.mdp.solving import occupancy
from torchgail.models.policies import TINY, Policy
from torchgail.sampling.batches import visits_of
from torchgail.spaces import Array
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
        rng = np.random.default_rng(0)
        expert = prepare_expert(expert, env, spaces, rng, as_table=model is not None)
        self.mean_return: float | None
        self.occupancy: Array | None = None
        self.probs: Array | None = None
        if isinstance(expert, Demonstrations):
            self.mean_return = expert.mean_return
            if model is not None:
                steps = spaces.inputs(expert.observations), expert.actions - spaces.first_action
                self.occupancy = visits_of(spaces, *steps, *expert.occupancy(gamma)).weights
                pairs = self.occupancy[:-1].reshape(model.num_states, -1)
                self.probs = pairs / pairs.sum(1, keepdims=True).clip(min=TINY)
        else:
            assert model is not None
            self.mean_return = exact_return(model, expert, evaluator.limit)[0]
            self.occupancy, self.probs = occupancy(model, expert, gamma), expert

    def occupancy_tv(self, policy: Policy) -> float | None:
        """Return ½ Σ |ν_E − ν_θ|, if there is a model."""
        if self.model is None or self.occupancy is None:
            return None
        learner = occupancy(self.model, policy.table(), self.gamma)
        return float(np.abs(self.occupancy - learner).sum() / 2)
