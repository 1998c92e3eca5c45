"""The YAML files name exactly what Python offers."""

from importlib.resources import files

import gymnasium as gym
import pytest
import yaml

import torchgail
from torchgail.cli.env_section import env_source
from torchgail.defaults import OPTIONS
from torchgail.trainers.settings import KINDS

CONF = files("torchgail.conf")
STEPS = {name: getattr(torchgail, name.upper()) for name in ("ppg", "fwpg", "trpo", "npg")}
GROUPS = {"algo": STEPS, **KINDS}


def read(name):
    return yaml.safe_load((CONF / f"{name}.yaml").read_text())


@pytest.mark.parametrize(("group", "name"), [(g, name) for g in GROUPS for name in GROUPS[g]])
def test_a_choice_names_its_class_and_no_default(group, name):
    assert read(f"{group}/{name}") == {"_target_": f"torchgail.{GROUPS[group][name].__name__}"}


def test_help_shows_every_option_with_its_default(shell):
    rows = dict(
        line.split(None, 1) for line in shell.ok("train --help").splitlines() if " " in line.strip()
    )
    assert OPTIONS.keys() < rows.keys()
    assert rows["ascent.redraw"] == "false; paper: true"


@pytest.mark.parametrize("name", sorted(file.name[:-5] for file in (CONF / "env").iterdir()))
def test_every_environment_but_minatars_has_a_builtin_expert_and_none_has_tuning(name):
    (section,) = read(f"env/{name}").values()
    expert = torchgail.builtin_expert(gym.make(section["id"], **section["kwargs"]))
    assert (expert is None) == ("MinAtar" in section["id"])


def test_an_id_without_arguments_stays_an_id():
    assert env_source({"id": "CartPole-v1", "kwargs": {}}) == "CartPole-v1"
    limited = env_source({"id": "CartPole-v1", "kwargs": {"max_episode_steps": 7}})
    assert limited().spec.max_episode_steps == 7
