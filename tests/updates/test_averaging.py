"""The running average of a policy's weights."""

import pytest
import torch

from torchgail.updates.averaging import WeightAverage


def test_a_module_holds_the_average_between_iterations_and_the_iterate_within():
    module = torch.nn.Linear(1, 1, bias=False)
    module.weight.data.fill_(0)
    average, expected = WeightAverage(module, 0.5), 0.0
    for iteration in range(12):
        with average.iterate(iteration):
            assert module.weight.item() == pytest.approx(iteration)
            module.weight.data += 1
        kept = min(0.5, iteration / (iteration + 9))
        expected = kept * expected + (1 - kept) * (iteration + 1)
        assert module.weight.item() == pytest.approx(expected)
    with pytest.raises(KeyError), average.iterate(12):
        raise KeyError
    assert module.weight.item() == pytest.approx(expected)
