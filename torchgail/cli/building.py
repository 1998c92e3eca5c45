"""From a config to an environment, an expert and a trainer, and back to the values they took."""

import inspect
from typing import Any

import torch

from torchgail.cli.checks import CLASS_SECTIONS, TRAINER_KEYS
from torchgail.cli.config import Config, given, suggest
from torchgail.cli.imports import import_object
from torchgail.defaults import OPTIONS, usual
from torchgail.demos.loading import load_demonstrations
from torchgail.demos.recording import record_demonstrations
from torchgail.environments import EnvSource
from torchgail.errors import InputError
from torchgail.sections import Cloning, RewardAscent, Sampling
from torchgail.trainers.cloning import BCTrainer
from torchgail.trainers.experts import builtin_expert
from torchgail.trainers.loop import Trainer
from torchgail.trainers.settings import with_options

AnyTrainer = Trainer | BCTrainer

MODULES = ("policy", "reward", "encoder")
FIXED_CLASSES = {"ascent": RewardAscent, "sampling": Sampling, "cloning": Cloning}
HOOKS = ("ascent.objective", "ascent.optimizer")  # These may name a function, as module.name.


def use_threads(count: int | None) -> None:
    """One thread is the quickest for small networks, and lets a sweep's jobs share the cores."""
    if count is not None:
        torch.set_num_threads(count)


def build_expert(config: Config, source: EnvSource) -> tuple[Any, Any]:
    """Return what the trainer learns from, and the built-in expert behind it, if any."""
    demos, seed = given(config["demos"]), given(config).get("seed", usual("seed"))
    if "path" in demos:
        return load_demonstrations(demos.pop("path"), source, seed=seed, **demos), None
    expert = builtin_expert(source)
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
    recording = record_demonstrations(expert, source, episodes=demos.pop("episodes"), seed=seed)
    return load_demonstrations(recording, source, verbose=False, **demos), expert


def build_trainer(config: Config, source: EnvSource, expert: Any) -> AnyTrainer:
    if "_target_" not in (algo := given(config["algo"])):
        raise InputError("algo._target_ is not set. Choose an algo, such as algo=trpo.")
    if given(config["encoder"]) and "_target_" not in given(config["encoder"]):
        raise InputError("encoder has options but no class. Set encoder._target_=module.Class.")
    is_cloning = import_object("algo._target_", algo["_target_"]) is BCTrainer
    if is_cloning and len(algo) > 1:
        raise InputError("algo=bc has no algo.* keys. Its options are under cloning.")
    arguments = given(config, *TRAINER_KEYS)
    arguments |= {name: configured(name, config[name]) for name in CLASS_SECTIONS if name != "algo"}
    if not is_cloning:
        return Trainer(source, expert, configured("algo", algo), **arguments)
    # Cloning ignores GAIL's own settings, so that one sweep can cover both.
    accepted = inspect.signature(BCTrainer).parameters
    return BCTrainer(source, expert, **{k: v for k, v in arguments.items() if k in accepted})


def configured(name: str, section: Config) -> Any:
    """Return a section's part, the function that makes its module, or options for the default."""
    options = given(section)
    for key, value in options.items():
        if f"{name}.{key}" in HOOKS and "." in str(value):
            options[key] = import_object(f"{name}.{key}", value)
    if "_target_" in options:
        target = import_object(f"{name}._target_", options.pop("_target_"))
    elif (target := FIXED_CLASSES.get(name)) is None:
        for key in {f"{name}.{option}" for option in options} - OPTIONS.keys():
            raise InputError(f"There is no key {key}. {suggest(key, OPTIONS)}")
        return options or None
    make = with_options(name, target, options)
    return make if name in MODULES else make()


def resolved(config: Config, trainer: AnyTrainer) -> Config:
    """Put in the values that the trainer took, so that later defaults cannot change the run."""
    settings = trainer.settings
    values = given(vars(settings), *(key for key in TRAINER_KEYS if key != "preset"))
    for name in CLASS_SECTIONS:
        section = values[name] = given(config[name])
        built = getattr(trainer if name in MODULES else settings, name, None)
        if built is None:
            continue
        if name not in FIXED_CLASSES:
            section.setdefault("_target_", f"torchgail.{type(built).__name__}")
        if name not in MODULES:
            section |= settings.options(name)
        elif section["_target_"].startswith("torchgail."):
            section |= built.options
    return config | values
