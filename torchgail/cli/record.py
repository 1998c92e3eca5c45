"""`torchgail record`: an expert's episodes, in our npz."""

from contextlib import closing
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

from torchgail.cli.arguments import Key, parse
from torchgail.cli.checks import WRAPPERS
from torchgail.cli.config import Config, given
from torchgail.cli.imports import import_object, working_in
from torchgail.cli.run_folder import RunFolder
from torchgail.environments import EnvSource
from torchgail.errors import InputError
from torchgail.options import COUNT, DISCOUNT, WHOLE, Check, one_of

USAGE = """Usage: torchgail record [key=value ...]

Record an expert's episodes, for training with demos.path.

  torchgail record env=cartpole out=cartpole.npz
  torchgail record expert=outputs/RUN
  torchgail record env.id=my_pkg:Maze-v0 expert=my_pkg:walk
  torchgail record env.id=my_pkg:Maze-v0 expert=train
  torchgail record env=lunarlander expert=keyboard out=mine.npz"""
EPISODES = 10
MAPPING = Check("a mapping such as {left:0,right:1}", lambda x: isinstance(x, dict) and bool(x))
KEYS = {
    "env": Key("One of the environments of `torchgail train`"),
    "env.id": Key("Or any Gymnasium id, or module:function; for a saved run, its own by default"),
    "env.kwargs.KEY": Key("An argument of the environment"),
    "env.wrappers": Key("A list of wrappers, as for `torchgail train`", WRAPPERS),
    "expert": Key("builtin, a run's folder, module:function, train or keyboard", default="builtin"),
    "episodes": Key(
        f"How many: by default {EPISODES}, or until the keyboard's window closes", COUNT
    ),
    "out": Key("The file to write, which only the keyboard may add to", default="demos.npz"),
    "seed": Key("Seeds the episodes and any training", WHOLE, 0),
    "algo": Key("With expert=train, the policy step", one_of("ppg", "fwpg", "trpo", "npg")),
    "iterations": Key("With expert=train, how long to train", COUNT),
    "gamma": Key("With expert=train, the discount", DISCOUNT),
    "sampling.chains": Key("With expert=train, the environments; 1 never opens a second", COUNT),
    "sampling.workers": Key("With expert=train, the processes that step them", COUNT),
    "keys": Key("With expert=keyboard, each key's action, as {left:0,right:2,none:1}", MAPPING),
    "fps": Key("With expert=keyboard, the steps a second", COUNT),
}
OWN_KEYS = {"train": ("algo", "iterations", "gamma"), "keyboard": ("keys", "fps")}


def main(argv: list[str]) -> None:
    if (values := parse(argv, USAGE, KEYS)) is None:
        return
    out = Path(values["out"]).expanduser().absolute()
    for name, keys in OWN_KEYS.items():
        if values["expert"] != name and (unused := given(values, *keys)):
            raise InputError(
                f"{next(iter(unused))} is for expert={name}. Add that, or leave it out."
            )
    run = RunFolder(Path(values["expert"]).expanduser().resolve())
    is_run = values["expert"] not in ("builtin", *OWN_KEYS) and run.path.is_dir()
    uses_runs_env = is_run and not given(values, "env", "env.id")
    config = run.read_config() if uses_runs_env else {"env": _env_section(values)}
    section = config["env"] | {"kwargs": config["env"]["kwargs"] | values["env.kwargs.KEY"]}
    if values["env.wrappers"] is not None:
        section["wrappers"] = values["env.wrappers"]
    if values["expert"] == "keyboard":
        from torchgail.cli.sitting import record_sitting

        with working_in(Path.cwd()):
            record_sitting(section, out, values)
        return
    _require_free(out)
    from torchgail.cli.building import use_threads
    from torchgail.cli.env_section import checked_env, env_source
    from torchgail.cli.saved_policy import saved_policy
    from torchgail.demos.recording import record_demonstrations

    use_threads(1)
    with working_in(config["origin"]["working_dir"] if uses_runs_env else Path.cwd()):
        source = env_source(section)
        expert = saved_policy(run) if is_run else _expert(values, source)
        episodes = values["episodes"] or EPISODES
        with checked_env(section) as env:
            demos = record_demonstrations(expert, env, episodes=episodes, seed=values["seed"])
    _require_free(out)  # Again, since training an expert takes a while.
    demos.save(out)
    print(f"Wrote {values['out']}: {demos.summary()}")


def _require_free(out: Path) -> None:
    if out.exists():
        raise InputError(f"{out} exists already. Choose another out=, or delete it first.")


def _env_section(values: Config) -> Config:
    if values["env"] is None and values["env.id"] is None:
        raise InputError("No environment was given. Set env=NAME or env.id=ID.")
    section: Config = {"kwargs": {}}
    if values["env"] is not None:
        group = (files("torchgail.conf") / "env").iterdir()
        choices = {choice.name.removesuffix(".yaml"): choice for choice in group}
        one_of(*sorted(choices))("env", values["env"])
        section = yaml.safe_load(choices[values["env"]].read_text())["env"]
    return section | ({} if values["env.id"] is None else {"id": values["env.id"]})


def _expert(values: Config, source: EnvSource) -> Any:
    from torchgail import api

    name = values["expert"]
    if name == "builtin":
        if (expert := api.builtin_expert(source)) is None:
            raise InputError(
                "This environment has no built-in expert. Set expert=train, "
                "expert=module:function or expert=RUN."
            )
        return expert
    if name == "train":
        step = getattr(api, values["algo"].upper())() if values["algo"] else None
        options = given(values, "iterations", "gamma", "seed")
        chains, workers = values["sampling.chains"], values["sampling.workers"]
        options["sampling"] = api.Sampling(chains=chains, workers=workers)
        with closing(api.ProgressBar()) as bar:
            return api.train_expert(source, step, callbacks=[bar], **options)
    if ":" not in name:
        raise InputError(
            f"expert={name} is not a folder. Give builtin, train, keyboard, module:function or "
            "a run."
        )
    return import_object("expert", name)
