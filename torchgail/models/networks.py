"""The multilayer perceptron that policies, rewards and critics share."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from torchgail.actions import MAX_JOINT_ACTIONS
from torchgail.defaults import usual
from torchgail.devices import as_inputs
from torchgail.errors import InputError
from torchgail.models.encoders import ImageEncoder, Standardize
from torchgail.options import LAYERS
from torchgail.spaces import Spaces

INITIAL_GAIN = 1.4  # Over torch's default, which shrinks the signal in each ReLU layer.
MAX_WEIGHTS = 50_000_000
CACHED_NUMBERS = 2**17  # The inputs of one pass through convolutions that a CPU's cache can follow.


class MLP(nn.Module):
    """A ReLU network from inputs to `outputs` numbers, by default one an action, zero at first.

    Args:
        hidden: The widths of the hidden layers.
        encoder: Maps inputs to features, shape [n, features]; it is copied. By default a state
            number is embedded, and other inputs are standardised.
        normalize: Put a LayerNorm before each ReLU.
    """

    def __init__(
        self,
        spaces: Spaces,
        hidden: Sequence[int] = usual("policy.hidden"),
        encoder: nn.Module | None = None,
        outputs: int | None = None,
        normalize: bool = False,
    ) -> None:
        super().__init__()
        LAYERS("hidden", hidden)
        self.encoder = make_encoder(spaces, hidden[0], encoder)
        widths = [output_width(self.encoder, spaces), *hidden, outputs or spaces.num_actions]
        check_layers(widths)
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(widths[:-1]))
        for layer in self.layers:
            layer.get_parameter("weight").data *= INITIAL_GAIN
        self.head = zero_linear(*widths[-2:])
        self.normalize = normalize

    def forward(self, inputs: Tensor) -> Tensor:
        if isinstance(self.encoder, ImageEncoder) and inputs.is_cpu and not torch.is_grad_enabled():
            rows = max(CACHED_NUMBERS // self.encoder.num_inputs, 16)
            return torch.cat([self._outputs(part) for part in inputs.split(rows)])
        return self._outputs(inputs)

    def _outputs(self, inputs: Tensor) -> Tensor:
        features = feed(self.encoder, inputs)
        for layer in self.layers:
            features = layer.forward(features)
            if self.normalize:
                features = torch.layer_norm(features, features.shape[1:])
            features = features.relu_()
        return self.head.forward(features)


class Duelling(nn.Module):
    """Adds a term for the state to those of its actions, so that every step trains that one.

    Args:
        body: Its layers are copied, under a new head of zeros.
        extras: Further outputs, which `extra` gives.
    """

    def __init__(self, body: MLP, extras: int = 0) -> None:
        super().__init__()
        self.body, self.actions = copy.deepcopy(body), body.head.out_features
        self.body.head = zero_linear(body.head.in_features, self.actions + 1 + extras)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs = self.body.forward(inputs)
        leads = outputs[:, : self.actions]
        return outputs[:, self.actions, None] + leads - leads.mean(1, keepdim=True)

    def extra(self, inputs: Tensor) -> Tensor:
        return self.body.forward(inputs)[:, self.actions + 1 :]


def feed(module: nn.Module, inputs: Tensor) -> Tensor:
    """Call a module. A user's own gets state numbers, or floats of its own precision."""
    if not (isinstance(module, MLP | Standardize | ImageEncoder) or inputs.dtype is torch.int64):
        inputs = inputs.to(next(module.parameters(), torch.empty(0)))
    outputs: Tensor = module(inputs)
    return outputs


def make_encoder(spaces: Spaces, embedding_size: int, own: nn.Module | None) -> nn.Module:
    if own is not None:
        return copy.deepcopy(own)
    if spaces.num_states:
        check_table_size(spaces, embedding_size)
        return nn.Embedding(spaces.num_states, embedding_size)
    return Standardize(spaces.num_features)


def zero_linear(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def output_width(module: nn.Module, spaces: Spaces) -> int:
    """Try `module` on two observations, and return the width of its rows."""
    rows = np.zeros((2, *spaces.row_shape), spaces.row_dtype)
    for leaf in spaces.leaves:
        if leaf.sizes:
            leaf.column(rows)[...] = np.reshape(leaf.starts, leaf.shape)
    inputs = as_inputs(spaces.inputs(rows), device_of(module))
    name, given = type(module).__name__, f"inputs of shape {tuple(inputs.shape)}"
    try:
        with torch.no_grad():
            outputs = feed(module.eval(), inputs)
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
            f"A table needs a small, finite observation space, and at most {MAX_JOINT_ACTIONS} "
            "actions in a product. Choose policy=mlp and reward=mlp."
        )
    if spaces.num_states * width > MAX_WEIGHTS:
        raise InputError(
            f"A table of {spaces.num_states:,} states by {width} is past the limit of "
            f"{MAX_WEIGHTS:,} entries. Describe the state by Box or MultiDiscrete "
            "observations, which use policy=mlp and q=critic."
        )


def check_layers(widths: Sequence[int]) -> None:
    if (weights := sum(int(a) * int(b) for a, b in pairwise(widths))) > MAX_WEIGHTS:
        raise InputError(
            f"Layers of widths {list(widths)} have {weights:,} weights, past the limit of "
            f"{MAX_WEIGHTS:,}. Choose narrower ones."
        )


def device_of(module: nn.Module) -> torch.device:
    return next((weight.device for weight in module.parameters()), torch.device("cpu"))


@contextmanager
def seeded_torch(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed torch's generator, on `device` too, and afterwards leave it as it was."""
    backend = None if device is None or device.type == "cpu" else torch.get_device_module(device)
    earlier = torch.get_rng_state(), backend and backend.get_rng_state(device)
    torch.default_generator.manual_seed(seed)
    if backend:
        backend.set_rng_state(torch.Generator(device).manual_seed(seed).get_state(), device)
    try:
        yield
    finally:
        torch.set_rng_state(earlier[0])
        if backend:
            backend.set_rng_state(earlier[1], device)


def drawn_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))


@contextmanager
def training(module: nn.Module) -> Iterator[None]:
    """Use training mode for gradient steps alone, so that π and r never depend on their batch."""
    module.train()
    for part in module.modules():  # A frozen part keeps its batch statistics too.
        if {weight.requires_grad for weight in part.parameters()} == {False}:
            part.eval()
    try:
        yield
    finally:
        module.eval()
