"""The encoding of observations, against Gymnasium's own flattening."""

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.parts import SpaceEnv
from torchgail import InputError, Spaces, record_demonstrations

SHAPES = st.lists(st.integers(1, 3), max_size=3).map(tuple)
LEAVES = st.one_of(
    st.builds(spaces.Box, st.just(0), st.just(9), SHAPES, st.sampled_from([np.uint8, np.float64])),
    st.builds(spaces.Discrete, st.integers(1, 5), start=st.integers(-3, 3)),
    st.builds(spaces.MultiBinary, st.sampled_from([1, 3, (2, 2)])),
    st.builds(spaces.MultiDiscrete, st.just([[2, 3]]), start=st.just([[-1, 4]])),
)
SPACES = st.recursive(
    LEAVES,
    lambda parts: (
        st.lists(parts, min_size=1, max_size=3).map(spaces.Tuple)
        | st.dictionaries(st.sampled_from("abc"), parts, min_size=1).map(spaces.Dict)
    ),
    max_leaves=4,
)


@settings(max_examples=60)
@given(SPACES)
def test_inputs_tell_observations_apart_and_survive_saving(space):
    env = SpaceEnv(space)
    layout = Spaces.of(env)
    inputs = layout.inputs(layout.checked_rows(env.points)).reshape(16, -1)
    flat = np.array([spaces.flatten(space, point) for point in env.points], np.float32)
    np.testing.assert_array_equal(
        (inputs[:, None] == inputs).all(2), (flat[:, None] == flat).all(2)
    )
    assert Spaces.from_dict(layout.to_dict()) == layout
    if layout.num_states:
        assert layout.inputs(layout.all_rows()).tolist() == list(range(layout.num_states))


def test_mixed_observations_become_numbers_and_one_hot_categories():
    space = spaces.Dict(a=spaces.Discrete(3, start=-1), b=spaces.Box(-9, 9, (2, 2)))
    env = SpaceEnv(space)
    layout = Spaces.of(env)
    flat = [spaces.flatten(space, point) for point in env.points]
    np.testing.assert_array_equal(layout.inputs(layout.stack(env.points)), flat)


@pytest.mark.parametrize(
    ("space", "states"),
    [
        (spaces.Discrete(100_000), 100_000),
        (spaces.MultiDiscrete([32, 11, 2]), 704),
        (spaces.MultiBinary(80), 0),
        (spaces.Box(0, 1, (1,), np.int64), 0),
    ],
)
def test_only_a_single_category_or_a_small_product_is_finite(space, states):
    assert Spaces.of(SpaceEnv(space)).num_states == states


@pytest.mark.parametrize(
    ("space", "observations"),
    [
        (spaces.Discrete(3, start=1), [0]),
        (spaces.Discrete(3, start=1), [4]),
        (spaces.Discrete(3), [[1, 2]]),
        (spaces.Box(0, 1, (2,)), [0.5, 0.5]),
        (spaces.Box(0, 1, (2,)), [["left", "right"]]),
        (spaces.Dict(a=spaces.Discrete(2)), [{"b": 0}]),
        (spaces.Box(0, 255, (2,), np.uint8), [np.array([0.3, 0.9])]),
        (spaces.Box(0, 255, (2,), np.uint8), [np.array([300, 0])]),
        (spaces.Dict(a=spaces.Box(0, 255, (1,), np.uint8)), [{"a": np.array([-1])}]),
        (spaces.Discrete(3), [1.5]),
    ],
)
def test_observations_from_another_space_are_refused(space, observations):
    with pytest.raises(InputError, match="observation"):
        Spaces.of(SpaceEnv(space)).checked_rows(observations)


def test_a_text_field_is_left_out_with_a_warning():
    env = SpaceEnv(spaces.Dict(cell=spaces.Discrete(3), mission=spaces.Text(5)))
    with pytest.warns(UserWarning, match="'mission'"):
        assert Spaces.of(env).num_states == 3


def test_a_space_with_no_numbers_is_refused():
    with pytest.raises(InputError, match="Wrap it"):
        Spaces.of(SpaceEnv(spaces.Text(5)))


def test_a_space_with_too_many_inputs_is_refused_before_anything_is_allocated():
    with pytest.raises(InputError, match="2,000,000 inputs"):
        Spaces.of(SpaceEnv(spaces.MultiDiscrete([10**6, 10**6])))


def test_recording_refuses_an_image_that_its_space_would_turn_to_zeros():
    env = SpaceEnv(spaces.Box(0, 255, (2, 2), np.uint8))
    env.points = [point / 255 for point in env.points]
    with pytest.raises(InputError, match="uint8 cannot"):
        record_demonstrations(lambda _: 5, env, episodes=1)
