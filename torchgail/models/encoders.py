"""From inputs to features: standardised numbers, and convolutions over images."""

import math
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from torchgail.errors import InputError
from torchgail.images import Region, has_images, regions
from torchgail.options import CHANNELS
from torchgail.spaces import Array, Spaces


class Moments(NamedTuple):
    """Each input's mean, its standard deviation or a stand-in above 0, and its variance."""

    mean: Array
    spread: Array
    variance: Array

    @classmethod
    def of(cls, *samples: Array) -> Self:
        """Weigh the samples alike, whatever their sizes."""
        means = np.array([sample.mean(0, np.float64) for sample in samples])
        variances = [sample.var(0, np.float64) for sample in samples]
        mean, variance = means.mean(0), np.mean(variances, 0) + means.var(0)
        # A constant, up to rounding, has no scale of its own.
        rounding = 4 * np.finfo(np.result_type(np.float32, samples[0])).eps * np.abs(mean)
        varies = np.ptp([f(x, 0) for x in samples for f in (np.min, np.max)], 0) > rounding
        spread = np.where(varies, np.sqrt(variance), np.maximum(np.abs(mean), 1))
        return cls(mean, spread, variance * varies)

    def at(self, columns: slice) -> Self:
        """Keep these of the flattened inputs."""
        return type(self)(*(np.ravel(values)[columns] for values in self))


class Standardize(nn.Module):
    """Flatten inputs, and give two features for each: its z-score and a soft sign.

    The sign resolves values near zero, where a controller's finest decisions tend to lie.
    """

    SIGN_WIDTH = 0.05  # In standard deviations.
    LIMIT = 10.0
    centre: Tensor
    scale: Tensor
    shift: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("scale", torch.ones(features))
        self.register_buffer("shift", torch.zeros(features))
        self.register_buffer("centre", torch.zeros(features))

    @property
    def is_fitted(self) -> bool:
        return bool(self.centre.any() or self.shift.any() or (self.scale != 1).any())

    def fit(self, moments: Moments) -> None:
        mean, spread, _ = map(np.ravel, moments)
        centre = mean.astype(np.float32)  # `shift` takes what this rounds away.
        self.centre.copy_(torch.from_numpy(centre))
        self.scale.copy_(torch.from_numpy(1 / spread))
        self.shift.copy_(torch.from_numpy((centre - mean) / spread))

    def forward(self, inputs: Tensor) -> Tensor:
        centre, scale = self.centre, self.scale
        flat = inputs if inputs.dim() == 2 else inputs.reshape(len(inputs), -1)
        if flat.dtype is torch.float64:  # An offset must go before the precision does.
            centred = (flat - centre.to(flat.device)).to(scale) * scale
        else:
            centred = (flat - centre) * scale
        score = (centred + self.shift).clamp_(-self.LIMIT, self.LIMIT)
        scaled = centred.addcmul(centre, scale)
        return torch.cat([score, scaled / scaled.abs().add_(self.SIGN_WIDTH)], 1)


class Tower(nn.Module):
    """Convolutions over one image: a single 3×3 on a small one, and strided ones on any other.

    All its pixels share one scale. A scale for each would blow faint noise up to the size of the
    objects, and give a filter another meaning at every place.
    """

    SMALL_SIDE = 16
    LAST_SIDE = 12
    shift: Tensor
    scale: Tensor

    def __init__(self, region: Region, channels: int) -> None:
        super().__init__()
        self.blocks, sides, depth = region.blocks, np.array(region.sides), region.channels
        self.register_buffer("shift", torch.zeros(*sides, depth))
        self.register_buffer("scale", torch.ones(()))
        self.layers = nn.ModuleList()
        if sides.max() <= self.SMALL_SIDE:
            self.layers.append(nn.Conv2d(depth, channels, 3))
            return
        while sides.max() > self.LAST_SIDE:
            stride = 4 if not self.layers and sides.max() > 4 * self.LAST_SIDE else 2
            width = channels * (2 if self.layers else 1)
            # Enough padding that the last window still covers the edge.
            padding = (np.maximum(-sides % stride, 2 * stride - sides) + 1) // 2
            self.layers.append(nn.Conv2d(depth, width, 2 * stride, stride, tuple(padding.tolist())))
            sides, depth = (sides + 2 * padding) // stride - 1, width

    @property
    def is_fitted(self) -> bool:
        return bool(self.shift.any() or self.scale != 1)

    def fit(self, moments: Moments) -> None:
        scale = 1 / (math.sqrt(moments.variance.mean()) or moments.spread.max())
        self.scale.fill_(scale)
        self.shift.copy_(self._channels_last(torch.from_numpy(-scale * moments.mean)[None])[0])

    def forward(self, pixels: Tensor) -> Tensor:
        scaled = self._channels_last(pixels).to(self.scale, copy=True).mul_(self.scale)
        features = scaled.add_(self.shift).permute(0, 3, 1, 2)
        for layer in self.layers:
            features = layer.forward(features).relu_()
        return features.permute(0, 2, 3, 1).flatten(1)

    def _channels_last(self, pixels: Tensor) -> Tensor:
        """A CPU convolves this layout the quickest."""
        images = pixels.reshape(len(pixels), *self.blocks).permute(0, 2, 3, 1, 4)
        return images.flatten(3).contiguous()


class ImageEncoder(nn.Module):
    """A `Tower` for each image of an observation, and `Standardize` for each other part.

    Args:
        channels: The filters of a tower's first layer. Later ones have twice as many.
    """

    def __init__(self, spaces: Spaces, channels: int) -> None:
        super().__init__()
        CHANNELS("channels", channels)
        if not has_images(spaces):
            raise InputError(
                f"A cnn needs an image, and images=true, but these are {spaces.outline}. "
                "Choose mlp, or give pixels as a Box of at least 5×5 whole numbers."
            )
        self.num_inputs, self.columns = spaces.num_features, [x.columns for x in regions(spaces)]
        self.parts = nn.ModuleList(
            Tower(x, channels) if x.sides else Standardize(x.size) for x in regions(spaces)
        )

    def forward(self, inputs: Tensor) -> Tensor:
        flat = inputs.reshape(len(inputs), self.num_inputs)
        features = [part(flat[:, x]) for part, x in zip(self.parts, self.columns, strict=True)]
        return torch.cat(features, 1) if len(features) > 1 else features[0]


def fit_input_scale(module: nn.Module, moments: Moments | None) -> None:
    """Scale the inputs, unless the module was scaled before and may have learned with that."""
    if moments is None:
        return
    if isinstance(module, ImageEncoder):
        for part, columns in zip(module.parts, module.columns, strict=True):
            fit_input_scale(part, moments.at(columns))
    elif not isinstance(module, Standardize | Tower):
        for part in module.children():
            fit_input_scale(part, moments)
    elif not module.is_fitted:
        module.fit(moments)
