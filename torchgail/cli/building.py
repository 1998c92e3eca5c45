"""From a config to an environment, an expert and a trainer, and back to the values they took."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np
import torch

from torchgail.cli.config import Config, given, suggest
from torchgail.cli.imports import import_object
from torchgail.demos.loading import load_demonstrations
from torchgail.demos.recording import record_demonstrations
from torchgail.environments import EnvSource, make_env
from torchgail.errors import InputError
from torchgail.models.regularizers import Regularizer
from torchgail.problem import Part
from torchgail.sampling.batches import Sampling
from torchgail.sampling.model_q import QEstimator
from torchgail.spaces import Spaces
from torchgail.trainers.cloning import BCTrainer
from torchgail.trainers.experts import builtin_expert
from torchgail.trainers.loop import Trainer
from torchgail.updates.ascent import RewardAscent
from torchgail.updates.policy_step import PolicyStep

AnyTrainer = Trainer | BCTrainer

MODULES = ("policy", "reward", "encoder")
PARTS: dict[str, type[Part]] = {
    "algo": PolicyStep,
    "regularizer": Regularizer,
    "q": QEstimator,
    "ascent": RewardAscent,
    "sampling": Sampling,
}
FIXED_CLASSES = ("ascent", "sampling")
SUPPLIED = ("spaces", "encoder", "network")  # Arguments that come from the trainer.


def use_threads(count: int | None) -> None:
    """One thread is the quickest for small networks, and lets a sweep's jobs share the cores."""
    if count is not None:
        torch.set_num_threads(count)


def env_source(section: Config) -> EnvSource:
    """Return the id if that says everything, since only an id gets the batched environments."""
    env_id, kwargs = section["id"], section.get("kwargs")
    source: EnvSource = partial(make_env, env_id, **kwargs) if kwargs else env_id
    with make_env(source) as env:
        Spaces.of(env)
        if (grid := getattr(env.unwrapped, "desc", None)) is not None:
            with make_env(source) as other:
                if not np.array_equal(grid, getattr(other.unwrapped, "desc", [])):
                    raise InputError(
                        f"{env_id} draws a new map each time it is made, so the expert's and the "
                        "learner's would differ. Give one, as in +env.kwargs.desc=[SFF,FHF,FFG]."
                    )
    return source


def build_expert(config: Config, source: EnvSource) -> tuple[Any, Any]:
    """Return what the trainer learns from, and the built-in expert behind it, if any."""
    demos = given(config["demos"])
    if "path" in demos:
        return load_demonstrations(demos.pop("path"), source, **demos), None
    expert = builtin_expert(make_env(source))
    if expert is None:
        raise InputError(
            f"{config['env']['id']} has no built-in expert. Give demonstrations with "
            "demos.path=FILE; `torchgail record` can make them."
        )
    if "actions" in demos or (demos and "episodes" not in demos):
        needed = "demos.path" if "actions" in demos else "demos.path or demos.episodes"
        raise InputError(f"demos.{next(iter(demos))} applies to a recording. Set {needed} too.")
    if not demos:
        return expert, expert
    episodes, seed = demos.pop("episodes"), setting(config, "seed")
    recording = record_demonstrations(expert, source, episodes=episodes, seed=seed)
    return load_demonstrations(recording, source, verbose=False, **demos), expert


def build_trainer(config: Config, source: EnvSource, expert: Any) -> AnyTrainer:
    sections = {name: given(config[name]) for name in (*MODULES, *PARTS)}
    if "_target_" not in sections["algo"]:
        raise InputError("algo._target_ is not set. Choose an algo, such as algo=trpo.")
    if sections["encoder"] and "_target_" not in sections["encoder"]:
        raise InputError("encoder has options but no class. Set encoder._target_=module.Class.")
    is_cloning = import_object("algo._target_", sections["algo"]["_target_"]) is BCTrainer
    create: Callable[..., AnyTrainer] = BCTrainer if is_cloning else Trainer
    if is_cloning and len(sections["algo"]) > 1:
        raise InputError("algo=bc has no options. Remove the algo.* keys.")
    # Cloning ignores GAIL's own settings, so that one sweep can cover both.
    accepted = inspect.signature(create).parameters
    arguments = given(config, "seed", "gamma", "iterations", "warm_start", "preset", "device")
    undecided = []
    for name, section in sections.items():
        if "_target_" in section or name in FIXED_CLASSES:
            if not (name == "algo" and is_cloning):
                arguments[_attribute(name)] = configured(name, section)
        elif section and name in accepted:
            undecided.append(name)
    arguments = {name: value for name, value in arguments.items() if name in accepted}
    trainer = create(source, expert, **arguments)
    if not undecided:
        return trainer
    # Options for a class that the trainer picks itself: the first build shows which.
    for name in undecided:
        arguments[name] = configured(name, sections[name], type(getattr(trainer, name)))
    return create(source, expert, **arguments)


def configured(name: str, section: Config, target: Any = None) -> Any:
    """Return a section's part, or the function that makes its module."""
    options = given(section)
    if "_target_" in options:
        target = import_object(f"{name}._target_", options.pop("_target_"))
    target = target or PARTS[name]
    _check_options(name, target, options)
    if name in MODULES:
        return partial(target, **options)
    part = target(**options)
    if not isinstance(part, PARTS[name]):
        raise InputError(
            f"{name}._target_ gives a {type(part).__name__}. Name a subclass of "
            f"{PARTS[name].__name__}."
        )
    return part


def setting(config: Config, key: str) -> Any:
    """Return a top-level value, or the trainer's default for it."""
    return given(config).get(key, inspect.signature(Trainer).parameters[key].default)


def resolved(config: Config, trainer: AnyTrainer) -> Config:
    """Put in the values that the trainer took, so that later defaults cannot change the run."""
    values = {key: setting(config, key) for key in ("seed", "warm_start", "device")}
    values |= {"gamma": trainer.problem.gamma, "iterations": trainer.iterations}
    for name in (*MODULES, *PARTS):
        section, built = given(config[name]), getattr(trainer, _attribute(name), None)
        if built is not None and name not in FIXED_CLASSES:
            section = {"_target_": f"torchgail.{type(built).__name__}"} | section
        if isinstance(built, Part):
            declared = (field.name for field in fields(built) if "check" in field.metadata)
            section |= {key: np.asarray(getattr(built, key)).tolist() for key in declared}
        elif built is not None and section["_target_"].startswith("torchgail."):
            section |= built.options
        values[name] = section
    return config | values


def _attribute(section: str) -> str:
    return "policy_step" if section == "algo" else section


def _check_options(name: str, target: Any, options: Config) -> None:
    if not callable(target):
        raise InputError(f"{name}._target_ is {target!r}. Name a class or a function.")
    title, parameters = getattr(target, "__name__", name), inspect.signature(target).parameters
    named = {
        key: parameter
        for key, parameter in parameters.items()
        if key not in SUPPLIED
        and parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    }
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    for key in options:
        if key not in named and not takes_any:
            hint = suggest(f"{name}.{key}", [f"{name}.{known}" for known in named])
            raise InputError(f"{title} has no option {name}.{key}. {hint}")
    for key, parameter in named.items():
        if parameter.default is parameter.empty and key not in options:
            raise InputError(f"{title} needs the option {key}. Add +{name}.{key}=VALUE.")
