import numpy as np
import pytest
from gymnasium import make, spaces

from torchgail.demos.assembly import check_demonstrations
from torchgail.demos.demonstrations import Demonstrations
from torchgail.errors import InputError


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        ("observations", np.nan, "`observations` holds nan at row 4, expected a finite number"),
        ("observations", 1e300, "`observations` holds inf at row 4"),
        ("actions", 0.5, "`actions` holds 0.5 at row 4, expected a whole number from 0 to 1"),
        ("actions", 2, "`actions` holds 2.0 at row 4"),
        ("actions", -1, "`actions` holds -1.0 at row 4"),
        ("terminations", 0.99, "`terminations` holds 0.99 at row 4"),
    ],
)
def test_a_bad_value_is_named_with_its_row(tmp_path, steps, refusal, column, value, cause):
    steps[column] = steps[column].astype(float)
    steps[column][4] = value
    np.savez(tmp_path / "bad.npz", **steps)
    assert cause in refusal(tmp_path / "bad.npz")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"observations": np.zeros((6, 3))}, "shape (3,), but the environment gives (4,)"),
        ({"observations": np.zeros((7, 4))}, "has 7 rows, but `actions` has 6"),
        ({"observations": ["frame.png"] * 6}, "holds 'frame.png'"),
        ({"observations": [[1, 2], [3]] * 3}, "the same layout"),
        ({"actions": np.full((6, 2), 0.5)}, "shape (6, 2), expected (6,)"),
        ({"actions": []}, "`actions` has 0"),
        ({"actions": 1}, "single value"),
    ],
)
def test_a_bad_column_is_refused(steps, refusal, change, cause):
    assert cause in refusal(steps | change)


@pytest.mark.parametrize(
    ("space", "value", "bounds"),
    [
        (spaces.Discrete(4, start=1), [0], "1 to 4"),
        (spaces.MultiDiscrete([9, 3]), [5, 5], "0 to 2"),
        (spaces.Box(0, 255, (2,), np.uint8), [0.5, 1], "0 to 255"),
        (spaces.Tuple([spaces.Discrete(9), spaces.Discrete(2)]), [1, 1.5], "0 to 1"),
    ],
)
def test_observations_are_never_rounded_or_wrapped(env_with, refusal, space, value, bounds):
    assert f"a whole number from {bounds}" in refusal([value], env_with(space), actions=[0])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ({"x": [1], "y": [2]}, "a column named `actions`, but found 'x', 'y'"),
        ([], "at least one episode"),
        (np.zeros((5, 4)), "pass `actions` too"),
        ([(np.zeros((2, 4)), [0, 1]), (np.zeros((2, 4)), [0, 3])], "3 at episode 1, step 1"),
        ([(np.zeros((5, 4)), [0, 1])], "5 observations for 2 actions from episode 0"),
        (print, "record_demonstrations"),
    ],
)
def test_an_unusable_source_is_refused(refusal, source, cause):
    assert cause in refusal(source)


@pytest.mark.parametrize(
    "option",
    [{"episodes": 0}, {"episodes": 1.5}, {"subsample": True}, {"ends": "died"}, {"pick": "best"}],
)
def test_a_bad_option_is_named(steps, refusal, option):
    assert refusal(steps, **option).startswith(f"`{next(iter(option))}` must be")


def test_a_hand_built_set_is_cast_and_closed_silently(capsys):
    built = Demonstrations([[3.0], [7.0]], [[1.0], [2.0]], [0, 0], [0, 0])
    demos = check_demonstrations(built, make("FrozenLake-v1"))
    assert (demos.observations.tolist(), demos.observations.dtype) == ([3, 7], np.int64)
    assert (demos.actions.tolist(), demos.actions.dtype) == ([1, 2], np.int64)
    assert demos.truncations.tolist() == [False, True]
    assert not capsys.readouterr().out


def test_a_set_for_another_environment_is_refused(steps):
    with pytest.raises(InputError, match=r"Acrobot-v1.*shape \(4,\).*\(6,\)"):
        check_demonstrations(Demonstrations(**steps), make("Acrobot-v1"))
