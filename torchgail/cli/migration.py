"""Reading the config.yaml of a run of an earlier format version."""

import warnings

from torchgail.cli.config import Config, given
from torchgail.cli.run_folder import FORMAT_VERSION
from torchgail.defaults import OPTIONS
from torchgail.environments import Env
from torchgail.errors import InputError
from torchgail.spaces import Spaces

RETIRED = ("ascent.expert_share", "q.expert_states", "q.cautious_ends")
# On a continuous space the other options were tuned to a learner that is gone.
KEPT_WHEN_CONTINUOUS = (
    *("algo.entropy", "ascent.objective"),
    *("sampling.steps", "sampling.chains", "sampling.batched"),
)
# The files in conf/env set these, so they are among what a run requested.
ONCE_TUNED = (
    "gamma",
    "iterations",
    "ascent.expert_share",
    "q.horizon",
    "sampling.chains",
    "sampling.memory",
)
TABLES = ("torchgail.DirectPolicy", "torchgail.SoftmaxPolicy")


def untuned_request(origin: Config) -> Config:
    """Return what a run asked for, as the same command line asks for it today."""
    requested = origin["requested"].items()
    return {key: x for key, x in requested if key in origin["named"] or key not in ONCE_TUNED}


def upgraded_config(config: Config, env: Env) -> Config:
    version = config["origin"].get("format_version", 1)
    if version < 2:
        config = _from_version_1(config, is_finite=Spaces.of(env).num_states > 0)
    if version < 3 and config["demos"].get("path") and not _passes_check(config, env):
        config = config | {"demos": config["demos"] | {"check": False}}
    if version < 4:  # Images were lists of numbers.
        config = config | {"images": False}
    return config | {"origin": config["origin"] | {"format_version": FORMAT_VERSION}}


def _passes_check(config: Config, env: Env) -> bool:
    """Tell whether checked demonstrations are those that the run began with, which were not."""
    from torchgail.demos.loading import load_demonstrations
    from torchgail.trainers.identity import expert_checksum

    options = given(config["demos"])
    try:
        found = expert_checksum(
            load_demonstrations(options.pop("path"), env, verbose=False, **options)
        )
    except InputError:
        return False
    return bool(config["origin"].get("demos_checksum", found) == found)


def _from_version_1(old: Config, *, is_finite: bool) -> Config:
    """Drop the options that are retired or had no effect, and switch off what is new on a table."""
    config, named, is_paper = dict(old), old["origin"]["named"], old["preset"] == "paper"
    # Until its first checkpoint a run's config held nulls, and otherwise only what was asked for.
    has_begun = None not in old["ascent"].values()
    has_model = old["q"].get("_target_") != "torchgail.Critic"
    traits = {
        "cloned",
        "finite" if is_finite else "continuous",
        "table" if old["policy"].get("_target_") in TABLES else "network",
        "model" if has_model else "no_model",
        "batches" * (has_model or not is_finite),
        f"algo.solver={old['algo'].get('solver')}",
        f"regularizer.weighting={old['regularizer'].get('weighting')}",
    }

    def is_kept(key: str) -> bool:
        if key not in OPTIONS or not has_begun:
            return key not in RETIRED
        is_meant = is_finite or is_paper or key in named or key in KEPT_WHEN_CONTINUOUS
        return is_meant and traits.issuperset(OPTIONS[key].only)

    for name in ("algo", "ascent", "regularizer", "q", "sampling"):
        config[name] = {k: v for k, v in given(old[name]).items() if is_kept(f"{name}.{k}")}
    if has_begun and old["algo"]["_target_"] != "torchgail.BCTrainer":
        if is_finite:
            config["algo"]["weight_averaging"] = 0.0
            if not has_model or given(old["demos"]):
                config["ascent"]["calibrate_endings"] = False
        else:
            warnings.warn(
                "This run began in torchgail 0.1. It keeps its policy and reward, and goes on with "
                "today's learner and defaults.",
                stacklevel=1,
            )
    return config | {"cloning": {}, "preset": "theorem" if is_paper else old["preset"]}
