import gzip
import re

import numpy as np
import pytest
from gymnasium import spaces

from tests.demos.unchecked import load_unchecked
from torchgail.demos.readers import text_files

CLEAN = """\
episode,step,obs_0,obs_1,obs_2,obs_3,action,reward,terminated,truncated
0,0,0.5,-1.25,2.125,3,1,1.5,0,0
0,1,0.25,1e-3,-2,4.5,0,1.5,1,0
1,0,-0.75,7,0.0625,5,1,2.5,0,1
"""
OBSERVATIONS = np.float32([[0.5, -1.25, 2.125, 3], [0.25, 1e-3, -2, 4.5], [-0.75, 7, 0.0625, 5]])


def by_line(change):
    return "".join(change(line) + "\n" for line in CLEAN.splitlines())


def with_commas(text):
    return text.replace(",", ";").replace(".", ",")


VARIANTS = {
    "semicolons and decimal commas": with_commas(CLEAN),
    "semicolons and decimal points": CLEAN.replace(",", ";"),
    "quoted decimal commas": by_line(lambda x: '"' + with_commas(x).replace(";", '","') + '"'),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned by spaces": by_line(lambda line: "  " + line.replace(",", "   ")),
    "header as a comment": "# " + CLEAN.replace(",", " "),
    "padded cells": CLEAN.replace(",", " , "),
    "byte-order mark": "\ufeff" + CLEAN,
    "utf-16": CLEAN.encode("utf-16"),
    "windows": ("Démonstrations\n" + CLEAN).replace("\n", "\r\n").encode("cp1252"),
    "other names": CLEAN.upper().replace("OBS_", "Observation ").replace("ACTION", "Actions"),
    "own names": CLEAN.replace("obs_0,obs_1,obs_2,obs_3", "x,v,angle,spin"),
    "blank rows": CLEAN.replace("\n", "\n\n,,,,,,,,,\n  \n"),
    "title": "State, action, 2024\n\n" + CLEAN,
    "trailing delimiter": by_line(lambda line: line + ","),
    "notes": by_line(lambda line: line + ',"a, b"'),
    "reversed columns": by_line(lambda line: ",".join(reversed(line.split(",")))),
    "words": re.sub(r",0(?=(,\w+)?$)", ",False", CLEAN.replace("1,0\n", "TRUE,0\n"), flags=re.M),
    "named episodes": re.sub(r"^(\d)", r"run \1", CLEAN, flags=re.M),
    "header repeated": CLEAN.replace("1,0,-0.75", CLEAN.splitlines()[0] + "\n1,0,-0.75"),
    "gzip": gzip.compress(CLEAN.encode()),
    "a title about actions": "Every action that we took in the lab on Monday, and a few more\n"
    + CLEAN,
    "typographic minus": CLEAN.replace("-", "−"),
    "one cell an observation": by_line(
        lambda line: re.sub(r"^(\w+,\w+,)((?:[^,]+,){3}[^,]+)", r'\1"[\2]"', line)
    ).replace('"[obs_0,obs_1,obs_2,obs_3]"', "obs"),
}


@pytest.fixture
def write(tmp_path):
    def written(content, name="steps.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return written


@pytest.fixture(params=["one block", "a block a row"])
def _blocks(request, monkeypatch):
    if request.param == "a block a row":
        monkeypatch.setattr(text_files, "_BLOCK_CELLS", 1)


@pytest.mark.usefixtures("_blocks")
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_table_as_people_save_it_reads_like_a_clean_one(write, variant):
    demos = load_unchecked(write(VARIANTS[variant]), "CartPole-v1")
    np.testing.assert_array_equal(demos.observations, OBSERVATIONS)
    assert demos.actions.tolist() == [1, 0, 1]
    assert demos.rewards.tolist() == [1.5, 1.5, 2.5]
    assert demos.terminations.tolist() == [False, True, False]
    assert demos.truncations.tolist() == [False, False, True]


@pytest.mark.usefixtures("_blocks")
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("-2,", "n/a,"), "line 3, column 'obs_2' holds 'n/a'"),
        (CLEAN.replace("-2,", "(2),"), "line 3, column 'obs_2' holds '(2)'"),
        (CLEAN.replace("-2,", ","), "line 3, column 'obs_2' holds nothing"),
        ("Title\n" + CLEAN.replace("5,1,2", "5,7,2").replace("\n", "\n\n"), " at line 8"),
        (CLEAN.replace("0.25", "0,25"), "line 3 has more than the expected 10 cells"),
        (CLEAN.replace("-0.75,7,0.0625", "-0,75,7,0,0625"), "10 cells"),
        (CLEAN[:-9], "at line 4"),
        (with_commas(CLEAN).replace(";7;", ";1.234;"), "column 'obs_1' holds '"),
        ('obs_0,obs_1,obs_2,obs_3,action\n"1,234",0,0,0,1\n', "decimals or thousands"),
        (CLEAN.replace("obs_1", "obs_0"), "repeats a name"),
        (CLEAN.replace("reward", "Action"), "repeats a name"),
        (CLEAN.replace("obs_3", "spin"), "shape (3,), but the environment gives (4,)"),
        ("time,x,v,angle,spin,action\n1,2,3,4,5,0\n", "Name its columns `obs_0` to `obs_3`"),
        (CLEAN.splitlines()[0], "found none"),
        ("0.5,1,2,3\n", "give the table of actions too"),
        ('{"obs": [1, 2]}', "a column named `actions`, but found 'obs'"),
        ("a,b,c,d,move\n0,0,0,0,1\n", "but found 'a', 'b', 'c', 'd', 'move'"),
        (CLEAN.replace("obs_2", "obs_5"), "'obs_2' is missing"),
        (CLEAN.replace("4.5,0,", "4.5,,").replace("3,1,1.5", "3,,1.5"), "holds nothing"),
        (CLEAN.replace("5,1,2.5", "5,,2.5"), "line 4, column 'action' holds nothing"),
        (bytes(range(256)), "expected a known format"),
    ],
)
def test_a_bad_table_is_refused_with_the_place_and_the_cause(write, refusal, content, cause):
    assert cause in refusal(write(content))


def test_numbered_columns_sort_by_number(write, env_with):
    names = sorted(f"obs_{i}" for i in range(12))
    path = write(f"{','.join(names)},action\n{','.join(name[4:] for name in names)},0\n")
    demos = load_unchecked(path, env_with(spaces.Box(0, 20, (3, 4))))
    assert demos.observations.ravel().tolist() == list(range(12))


def test_a_dict_is_matched_by_key_not_by_position(write, env_with, refusal):
    env = env_with(spaces.Dict(goal=spaces.Discrete(9), xy=spaces.Box(0, 9, (2,))))
    (row,) = load_unchecked(write("xy_0,xy_1,goal,action\n1,2,3,0\n"), env).observations
    assert (row["goal"], row["xy"].tolist()) == (3, [1, 2])
    assert "expected the columns `goal`" in refusal(write("x,y,g,action\n1,2,3,0\n"), env)


@pytest.mark.parametrize("delimiter", [" ", "\t", ",", "npy"])
def test_a_pair_of_headerless_tables(tmp_path, delimiter):
    paths = tmp_path / "observations.npy", tmp_path / "actions.npy"
    for path, values in zip(paths, (OBSERVATIONS, [1, 0, 1]), strict=True):
        if delimiter == "npy":
            np.save(path, values)
        else:
            np.savetxt(path, values, delimiter=delimiter)
    demos = load_unchecked([paths[0]] * 2, "CartPole-v1", actions=[paths[1]] * 2)
    np.testing.assert_array_equal(demos.observations, np.tile(OBSERVATIONS, (2, 1)))
    assert (demos.actions.tolist(), demos.has_boundaries) == ([1, 0, 1] * 2, False)


@pytest.mark.parametrize(
    ("observations", "cause"),
    [("1,2,3,4\n", "has 1 rows, but `actions` has 2"), ("0,1,2,3\n.5,1,2,3\n", "header=False")],
)
def test_a_doubtful_pair_is_refused(write, refusal, observations, cause):
    assert cause in refusal(write(observations), actions=write("0\n1\n", "actions.csv"))


@pytest.mark.parametrize(
    "printed",
    [
        "array([0.5, -1.25, 2.125, 3.   ], dtype=float32)",
        "tensor([[ 0.5000, -1.2500,  2.1250,  3.0000]], device='cuda:0', dtype=torch.float64)",
        "[np.float32(0.5), np.float32(-1.25), np.float32(2.125), np.int64(3)]",
        "(array([ 0.5, -1.25,\n 2.125, 3.]), {})",
        "(0.5, -1.25, 2.125, 3)",
        "0.5 -1.25 2.125 3",
    ],
)
def test_cells_as_python_prints_them(write, printed):
    demos = load_unchecked(
        write(f'obs,action,done\n"{printed}",tensor([1]),np.True_\n'), "CartPole-v1"
    )
    assert (demos.observations.tolist(), demos.actions.tolist()) == ([[0.5, -1.25, 2.125, 3]], [1])


def test_a_list_that_numpy_has_shortened_is_refused(write, refusal):
    assert "holds '[0. ... 3.]'" in refusal(write("obs,action\n[0. ... 3.],1\n"))
