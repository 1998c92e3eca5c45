"""Demonstrations as an estimate of the expert's discounted occupancy."""

import numpy as np

from torchgail.demos.demonstrations import Demonstrations
from torchgail.sampling.batches import Sampling, Visits, visits_of


class DemoVisits:
    """Gives the whole weighted set where that is no larger than a batch, and samples otherwise."""

    saved = ()
    env_steps = 0

    def __init__(self, demos: Demonstrations, sampling: Sampling) -> None:
        spaces, inputs = sampling.problem.spaces, sampling.problem.expert_inputs
        assert inputs is not None
        self.sampling, self.inputs = sampling, inputs
        self.actions = demos.actions - spaces.first_action
        weights, self.absorbing = demos.occupancy(sampling.problem.gamma)
        self.cumulative = np.cumsum(weights)
        self.whole = None
        if spaces.num_states or len(inputs) <= sampling.reward_batch:
            self.whole = visits_of(spaces, inputs, self.actions, weights, self.absorbing)

    def visits(self) -> Visits:
        if self.whole is not None:
            return self.whole
        problem, size = self.sampling.problem, self.sampling.reward_batch
        mass = self.cumulative[-1] / size
        # One draw from each of `size` equal slices has less variance than independent draws.
        points = (np.arange(size) + problem.rng.random(size)) * mass
        rows = np.searchsorted(self.cumulative[:-1], points)
        return visits_of(
            problem.spaces, self.inputs[rows], self.actions[rows], mass, self.absorbing
        )
