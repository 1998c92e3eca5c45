"""The encoder and the multilayer perceptron that policies, rewards and critics share."""

import copy
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from torchgail.errors import InputError
from torchgail.options import COUNT, Check
from torchgail.spaces import Array, Spaces

HIDDEN = (64, 64)
INITIAL_GAIN = 1.4  # Over torch's default, which shrinks the signal in each ReLU layer.
LAYERS = Check(
    "a list of layer widths, such as [64,64]",
    lambda x: isinstance(x, Sequence) and len(x) > 0 and all(map(COUNT.passes, x)),
)
MAX_TABLE_ENTRIES = 50_000_000


class Standardize(nn.Module):
    """Flatten inputs, and give two features for each: its z-score and a soft sign.

    The mean and standard deviation are the demonstrations'. The sign resolves values near zero,
    where a controller's finest decisions tend to lie.
    """

    SIGN_WIDTH = 0.05  # In standard deviations.
    LIMIT = 10.0
    scale: Tensor
    shift: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("scale", torch.ones(features))
        self.register_buffer("shift", torch.zeros(features))

    def fit(self, inputs: Array) -> None:
        flat = inputs.reshape(len(inputs), -1)
        mean, spread = flat.mean(0, np.float64), flat.std(0, np.float64)
        # A feature that the expert holds constant has no scale of its own.
        spread = np.where(spread > 1e-6 * np.abs(mean), spread, np.maximum(np.abs(mean), 1))
        self.scale.copy_(torch.from_numpy(1 / spread))
        self.shift.copy_(torch.from_numpy(-mean / spread))

    def forward(self, inputs: Tensor) -> Tensor:
        flat = inputs if inputs.dim() == 2 else inputs.reshape(len(inputs), -1)
        scaled = flat * self.scale
        score = (scaled + self.shift).clamp_(-self.LIMIT, self.LIMIT)
        return torch.cat([score, scaled / scaled.abs().add_(self.SIGN_WIDTH)], 1)


class MLP(nn.Module):
    """A ReLU network from inputs to one number an action, all zero at first.

    Args:
        hidden: The widths of the hidden layers.
        encoder: Maps inputs to features, shape [n, features]; it is copied. By default a state
            number is embedded, and other inputs are standardised.
    """

    def __init__(
        self, spaces: Spaces, hidden: Sequence[int] = HIDDEN, encoder: nn.Module | None = None
    ) -> None:
        super().__init__()
        LAYERS("hidden", hidden)
        self.encoder = make_encoder(spaces, hidden[0], encoder)
        widths = [output_width(self.encoder, spaces), *hidden]
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(widths))
        for layer in self.layers:
            layer.get_parameter("weight").data *= INITIAL_GAIN
        self.head = zero_linear(hidden[-1], spaces.num_actions)

    def forward(self, inputs: Tensor) -> Tensor:
        features = self.encoder(inputs)
        for layer in self.layers:
            features = layer.forward(features).relu_()
        return self.head.forward(features)


def make_encoder(spaces: Spaces, embedding_size: int, own: nn.Module | None) -> nn.Module:
    if own is not None:
        return copy.deepcopy(own)
    if spaces.num_states:
        check_table_size(spaces, embedding_size)
        return nn.Embedding(spaces.num_states, embedding_size)
    return Standardize(math.prod(example_inputs(spaces).shape[1:]))


def zero_linear(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def example_inputs(spaces: Spaces) -> Tensor:
    """Return the inputs of two valid observations."""
    rows = np.zeros((2, *spaces.row_shape), spaces.row_dtype)
    for leaf in spaces.leaves:
        if leaf.sizes:
            leaf.column(rows)[...] = np.reshape(leaf.starts, leaf.shape)
    return torch.from_numpy(spaces.inputs(rows))


def output_width(module: nn.Module, spaces: Spaces) -> int:
    """Try `module` on two observations, and return the width of its rows."""
    inputs = example_inputs(spaces).to(device_of(module))
    name, given = type(module).__name__, f"{inputs.dtype} inputs of shape {tuple(inputs.shape)}"
    try:
        with torch.no_grad():
            outputs = module(inputs)
    except (RuntimeError, IndexError) as error:
        raise InputError(
            f"{name} fails on {given}: {str(error).splitlines()[0]}. Make it accept those."
        ) from error
    if outputs.dim() != 2 or len(outputs) != len(inputs):
        raise InputError(
            f"{name} turns {given} into shape {tuple(outputs.shape)}. Return one row an input."
        )
    return int(outputs.shape[1])


def check_outputs(module: nn.Module, spaces: Spaces) -> None:
    width = output_width(module, spaces)
    if width != spaces.num_actions:
        raise InputError(
            f"{type(module).__name__} gives {width} numbers an observation, but there are "
            f"{spaces.num_actions} actions. Return one number an action."
        )


def check_table_size(spaces: Spaces, width: int) -> None:
    if not spaces.num_states:
        raise InputError(
            "A table needs a finite observation space, and this one is continuous or too large. "
            "Choose policy=mlp and reward=mlp."
        )
    if spaces.num_states * width > MAX_TABLE_ENTRIES:
        raise InputError(
            f"A table of {spaces.num_states:,} states by {width} is past the limit of "
            f"{MAX_TABLE_ENTRIES:,} entries. Describe the state by Box or MultiDiscrete "
            "observations, which use policy=mlp and q=critic."
        )


def device_of(module: nn.Module) -> torch.device:
    return next((weight.device for weight in module.parameters()), torch.device("cpu"))


def fit_input_scale(module: nn.Module, expert_inputs: Array | None) -> None:
    for part in module.modules():
        if isinstance(part, Standardize) and expert_inputs is not None:
            part.fit(expert_inputs)


@contextmanager
def seeded_torch(rng: np.random.Generator) -> Iterator[None]:
    """Draw initial weights from `rng`, and leave torch's global generator as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(rng.integers(2**63)))
        yield
