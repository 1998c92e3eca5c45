"""The keys of `torchgail train`, and the checks on those that the command line itself reads."""

from torchgail.cli.config import Config, flatten, suggest
from torchgail.defaults import OPTIONS, describe
from torchgail.errors import InputError
from torchgail.options import COUNT, FLAG, WHOLE, Check

TEXT = Check("text", lambda x: isinstance(x, str))
PATHS = Check(
    "a path or a list of paths",
    lambda x: all(map(TEXT.passes, x)) and len(x) > 0 if isinstance(x, list) else TEXT.passes(x),
)

WRAPPERS = Check(
    "a list such as [module.Wrapper,{_target_:module.Other,option:3}]",
    lambda x: (
        isinstance(x, list)
        and all(TEXT.passes(w.get("_target_") if isinstance(w, dict) else w) for w in x)
    ),
)

TRAINER_KEYS = ("seed", "gamma", "iterations", "warm_start", "prior", "images", "preset", "device")
# Their keys are checked against the signature of the class that takes them.
CLASS_SECTIONS = (
    "algo",
    "policy",
    "reward",
    "encoder",
    "regularizer",
    "q",
    "ascent",
    "sampling",
    "cloning",
)
SECTIONS = (*CLASS_SECTIONS, "env", "demos", "eval", "log", "checkpoint")

# None leaves the check to the trainer or the loader.
KEYS: dict[str, Check | None] = {
    **dict.fromkeys([*TRAINER_KEYS, "resume", "demos.ends", "demos.pick", "demos.min_return"]),
    **dict.fromkeys(["demos.path", "demos.actions"], PATHS),
    **dict.fromkeys(["demos.episodes", "demos.subsample", "threads", "checkpoint.every"], COUNT),
    **dict.fromkeys(["eval.every", "eval.episodes", "eval.final_episodes", "log.every"], COUNT),
    **dict.fromkeys(["log.progress", "log.pictures", "log.gap", "log.assumptions"], FLAG),
    "demos.check": FLAG,
    "env.wrappers": WRAPPERS,
    **dict.fromkeys(["device", "env.id"], TEXT),
    "seed": WHOLE,
}
DECLARED_KEYS = [key for key in KEYS | OPTIONS if key not in (*SECTIONS, "preset")]
DECLARED_KEYS += [
    f"{name}._target_" for name in ("algo", "policy", "reward", "encoder", "regularizer", "q")
]


def key_help() -> str:
    others = [key for key in KEYS if key not in OPTIONS]
    rows = (", ".join(others[start : start + 6]) for start in range(0, len(others), 6))
    return describe(OPTIONS) + "\n\nOther keys:\n" + ",\n".join(rows)


def check_config(config: Config) -> None:
    for name in SECTIONS:
        if not isinstance(config.get(name), dict):
            example = "_target_=module.Class" if name in CLASS_SECTIONS else "KEY=VALUE"
            raise InputError(f"{name} is a section, not a value. Set {name}.{example}.")
    for key, value in flatten(config).items():
        if key.partition(".")[0] in (*CLASS_SECTIONS, "origin") or key.startswith("env.kwargs."):
            continue
        if key not in KEYS:
            raise InputError(f"There is no key {key}. {suggest(key, [*KEYS, *OPTIONS, *SECTIONS])}")
        if (check := KEYS[key]) and value is not None:
            check(key, value)
