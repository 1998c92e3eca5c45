"""Convolutions see every pixel, in its place, at one scale."""

import numpy as np
import pytest
import torch
from gymnasium import spaces
from torch.nn.functional import conv2d

from tests.parts import SpaceEnv, randomized
from torchgail import ConvPolicy, ConvReward, InputError, Spaces
from torchgail.models.encoders import ImageEncoder, Moments, fit_input_scale


def pixels(*shape):
    return Spaces.of(SpaceEnv(spaces.Box(0, 255, shape, np.uint8)))


@pytest.mark.parametrize(
    ("shape", "to_channels_first"),
    [
        ((7, 8, 3), lambda x: x.permute(0, 3, 1, 2)),
        ((3, 7, 8), lambda x: x),
        ((2, 7, 8, 3), lambda x: x.permute(0, 1, 4, 2, 3).flatten(1, 2)),
    ],
)
def test_any_layout_is_convolved_over_its_own_sides_at_one_scale(shape, to_channels_first):
    images = np.random.default_rng(0).integers(256, size=(20, *shape), dtype=np.uint8)
    encoder = ImageEncoder(pixels(*shape), channels=5)
    fit_input_scale(encoder, Moments.of(images))
    scaled = torch.tensor((images - images.mean(0)) / np.sqrt(images.var(0).mean())).float()
    expected = conv2d(to_channels_first(scaled), *encoder.parameters()).relu()
    torch.testing.assert_close(
        encoder(torch.from_numpy(images)), expected.permute(0, 2, 3, 1).flatten(1)
    )


@pytest.mark.parametrize("sides", [(5, 5), (17, 17), (5, 20), (33, 47), (84, 84), (210, 160)])
def test_no_pixel_is_left_out_and_the_features_are_few(sides):
    encoder = ImageEncoder(pixels(*sides), channels=16)
    for weight in encoder.parameters():
        weight.data.abs_()
    image = torch.ones(1, *sides, requires_grad=True)
    (features := encoder(image)).sum().backward()
    assert image.grad.min() > 0
    assert features.shape[1] <= 32 * 12 * 12


@pytest.mark.parametrize("kind", [ConvPolicy, ConvReward])
def test_a_large_batch_gives_what_its_rows_give_and_the_options_size_the_network(kind):
    module = randomized(kind(pixels(40, 40), hidden=[7], channels=3), scale=0.05)
    images = torch.randint(256, (200, 40, 40), dtype=torch.uint8)
    with torch.no_grad():
        in_pieces = module(images)
    torch.testing.assert_close(in_pieces, module(images))
    assert {(3, 1, 4, 4), (6, 3, 4, 4), (7,)} <= {x.shape for x in module.parameters()}


@pytest.mark.parametrize("kind", [ConvPolicy, ConvReward])
def test_a_cnn_starts_uniform_or_at_zero(kind):
    outputs = kind(pixels(9, 9))(torch.randint(256, (5, 9, 9), dtype=torch.uint8))
    np.testing.assert_allclose(
        outputs.detach().exp(), 1 / 3 if kind is ConvPolicy else 1, rtol=1e-6
    )


@pytest.mark.parametrize("kind", [ConvPolicy, ConvReward])
def test_a_cnn_needs_an_image(kind):
    with pytest.raises(InputError, match=r"needs an image.*shape \(128,\).*Choose mlp"):
        kind(pixels(128))
