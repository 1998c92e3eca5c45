"""Averaged iterates. The two players circle their saddle point, and the mean lies nearer to it."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from torchgail.models.optimizer import trainable
from torchgail.state import Stateful

WARM_UP = 9  # Early on, the average covers about the last tenth of the iterations.


class WeightAverage(Stateful):
    """Between iterations a module holds the running average of its weights.

    Args:
        kept: The share of the average that each iteration keeps; 0 for no averaging.
    """

    saved = ("lead",)

    def __init__(self, module: nn.Module, kept: float) -> None:
        self.weights, self.kept = trainable(module), kept
        self.lead = torch.zeros_like(parameters_to_vector(self.weights)) if kept else None

    @contextmanager
    def iterate(self, iteration: int) -> Iterator[None]:
        """Put the latest iterate in the module, and afterwards the new average."""
        if self.lead is None:
            yield
            return
        average = parameters_to_vector(self.weights).detach()
        vector_to_parameters(average + self.lead, self.weights)
        try:
            yield
            latest = parameters_to_vector(self.weights).detach()
            self.lead = (latest - average) * min(self.kept, iteration / (iteration + WARM_UP))
            average = latest - self.lead
        finally:
            vector_to_parameters(average, self.weights)
