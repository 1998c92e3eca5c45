"""Telling images from other observations, and storing them."""

import numpy as np
import pytest
import torch
from gymnasium import spaces

from tests.parts import SpaceEnv
from tests.pictures import LAYOUTS, shown_demos
from torchgail import Spaces
from torchgail.frames import FrameStore
from torchgail.images import regions

CPU = torch.device("cpu")


def box(*shape, dtype=np.uint8):
    return spaces.Box(0, 1, shape, dtype)


@pytest.mark.parametrize(
    ("space", "sides", "channels"),
    [
        (box(10, 10, 4, dtype=bool), (10, 10), 4),
        (box(10, 10, 10, dtype=bool), (10, 10), 10),
        (box(7, 7, 3), (7, 7), 3),
        (box(8, 7), (8, 7), 1),
        (box(210, 160, 3), (210, 160), 3),
        (box(3, 96, 128, dtype=np.float32), (96, 128), 3),
        (box(4, 84, 84), (84, 84), 4),
        (box(84, 84, 4), (84, 84), 4),
        (box(4, 84, 84, 1), (84, 84), 4),
        (box(4, 3, 64, 64), (64, 64), 12),
        (box(4, 10, 10, 6, dtype=bool), (10, 10), 24),
        (box(17, 8, 8, dtype=bool), (8, 8), 17),
        (spaces.MultiBinary((6, 6, 2)), (6, 6), 4),
        (spaces.MultiDiscrete(np.full((6, 7), 3)), (6, 7), 3),
    ],
)
def test_an_images_sides_are_found_wherever_its_channels_lie(space, sides, channels):
    (region,) = regions(Spaces.of(SpaceEnv(space)))
    assert (region.sides, region.channels) == (sides, channels)


@pytest.mark.parametrize(
    "space",
    [box(128), box(4, 128), box(8, 128), box(4, 4, 3), box(8, 8, dtype=np.float32), box()],
    ids=["memory", "stacked memory", "long stack", "tiny", "stacked features", "scalar"],
)
def test_lists_of_numbers_are_no_images(space):
    assert [region.sides for region in regions(Spaces.of(SpaceEnv(space)))] == [()]


def stored(layout):
    layouts, demos = Spaces.of(LAYOUTS[layout]()), shown_demos(LAYOUTS[layout], episodes=2)
    store = FrameStore(layouts, CPU)
    return store, store.add_rows(demos.observations), demos


def bytes_held(store):
    return sum(len(part.pool.slots) * part.pool.rows.shape[1] for part in store.parts)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_what_is_stored_comes_back_also_through_an_export(layout):
    store, keys, demos = stored(layout)
    inputs, other = store.spaces.inputs(demos.observations), FrameStore(store.spaces, CPU)
    other.add_rows(demos.next_observations[::-1])
    np.testing.assert_array_equal(store.fetch(keys), inputs, strict=True)
    np.testing.assert_array_equal(other.fetch(other.restore(*store.export(keys[5:]))), inputs[5:])


@pytest.mark.parametrize(
    ("layout", "frame_bytes", "constant_bytes"),
    [("stacked grey", 36 * 36, 0), ("stacked colour", 9 * 9 * 3, 0), ("dict", 81 + 54, 16)],
)
def test_each_frame_is_held_once_in_its_own_type(layout, frame_bytes, constant_bytes):
    store, _, demos = stored(layout)
    store.add_rows(demos.next_observations)
    assert bytes_held(store) == (len(demos) + demos.num_episodes) * frame_bytes + constant_bytes


def test_a_frame_stays_until_its_last_user_lets_go():
    store, keys, demos = stored("stacked grey")
    store.release(keys[:15])
    assert bytes_held(store) == (5 + 3) * 36 * 36
    store.add_rows(255 - demos.observations)
    np.testing.assert_array_equal(store.fetch(keys[15:]), demos.observations[15:])
