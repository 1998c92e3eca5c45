"""The YAML files name exactly what Python offers."""

import inspect
from importlib.resources import files

import gymnasium as gym
import pytest
import yaml

import torchgail
from torchgail.cli.building import SUPPLIED, env_source
from torchgail.cli.checks import CLASS_SECTIONS, KEYS
from torchgail.cli.config import flatten
from torchgail.models.policies import POLICIES
from torchgail.models.regularizers import REGULARIZERS
from torchgail.models.rewards import REWARDS
from torchgail.trainers.assembly import Q_ESTIMATORS

CONF = files("torchgail.conf")
STEPS = {name: getattr(torchgail, name.upper()) for name in ("ppg", "fwpg", "trpo", "npg")}
GROUPS = {
    "algo": STEPS,
    "policy": POLICIES,
    "reward": REWARDS,
    "regularizer": REGULARIZERS,
    "q": Q_ESTIMATORS,
}


def read(name):
    return yaml.safe_load((CONF / f"{name}.yaml").read_text())


def null_options(kind):
    return dict.fromkeys(key for key in inspect.signature(kind).parameters if key not in SUPPLIED)


@pytest.mark.parametrize(("group", "name"), [(g, name) for g in GROUPS for name in GROUPS[g]])
def test_a_choice_lists_the_options_of_its_class(group, name):
    kind = GROUPS[group][name]
    assert read(f"{group}/{name}") == {"_target_": f"torchgail.{kind.__name__}"} | null_options(
        kind
    )


def test_the_main_file_lists_the_options_of_the_fixed_parts():
    assert read("config")["ascent"] == null_options(torchgail.RewardAscent)
    assert read("config")["sampling"] == null_options(torchgail.Sampling)


def test_every_other_key_is_checked():
    skipped = (*CLASS_SECTIONS, "hydra", "defaults")
    keys = {key for key in flatten(read("config")) if key.split(".")[0] not in skipped}
    assert keys | {"env.id", "preset"} == set(KEYS)


@pytest.mark.parametrize("name", sorted(file.name[:-5] for file in (CONF / "env").iterdir()))
def test_every_environment_has_a_builtin_expert(name):
    section = read(f"env/{name}")["env"]
    assert torchgail.builtin_expert(gym.make(section["id"], **section["kwargs"])) is not None


def test_an_id_without_arguments_stays_an_id():
    assert env_source({"id": "CartPole-v1", "kwargs": {}}) == "CartPole-v1"
    limited = env_source({"id": "CartPole-v1", "kwargs": {"max_episode_steps": 7}})
    assert limited().spec.max_episode_steps == 7
