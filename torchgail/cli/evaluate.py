"""`torchgail evaluate`: the true return of a saved run."""

from pathlib import Path

from torchgail.cli.arguments import Key, parse
from torchgail.cli.config import given
from torchgail.cli.imports import working_in
from torchgail.cli.run_folder import RunFolder
from torchgail.options import COUNT, FLAG, WHOLE

USAGE = """Usage: torchgail evaluate RUN [key=value ...]

Print the return of a run's policy: exact where the environment has a transition model, and
otherwise the mean of played episodes with a 95% interval."""
KEYS = {
    "run": Key("The run's folder"),
    "episodes": Key("Play this many, even where there is a model (otherwise: 100)", COUNT),
    "deterministic": Key("Take the most likely action rather than a sampled one", FLAG, False),
    "seed": Key("Seeds the episodes", WHOLE, 0),
}


def main(argv: list[str]) -> None:
    if (values := parse(argv, USAGE, KEYS, bare="run")) is None:
        return
    run = RunFolder(Path(values["run"]).expanduser().resolve())
    config = run.read_config()
    from torchgail.analysis.evaluation import evaluate
    from torchgail.cli.building import use_threads
    from torchgail.cli.env_section import checked_env, env_source
    from torchgail.cli.saved_policy import saved_policy

    use_threads(1)
    policy, options = saved_policy(run), given(values, "episodes", "deterministic", "seed")
    with working_in(config["origin"]["working_dir"]):
        if config["sampling"].get("chains") == 1:
            with checked_env(config["env"]) as env:
                returns = evaluate(policy, env, **options)
        else:
            returns = evaluate(policy, env_source(config["env"]), **options)
    low, high = returns.interval
    basis = f"95% interval {low:.4g} to {high:.4g}, {returns.episodes} episodes"
    actions = "greedy" if values["deterministic"] else "sampled"
    print(
        f"Return on {config['env']['id']} with {actions} actions: {returns.mean:.4g} "
        f"({basis if returns.episodes else 'exact'}), standard deviation {returns.std:.3g}"
    )
