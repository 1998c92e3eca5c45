"""Reading the config.yaml of a run of format version 1."""

from torchgail.cli.config import Config, given
from torchgail.defaults import OPTIONS

RETIRED = ("ascent.expert_share", "q.expert_states", "q.cautious_ends")
# On a continuous space the other options were tuned to a learner that is gone.
KEPT_WHEN_CONTINUOUS = (
    *("algo.entropy", "ascent.objective"),
    *("sampling.steps", "sampling.chains", "sampling.batched"),
)
TABLES = ("torchgail.DirectPolicy", "torchgail.SoftmaxPolicy")


def upgraded_config(old: Config, *, is_finite: bool) -> Config:
    """Drop the options that are retired or had no effect, and switch off what is new on a table.

    Args:
        old: As a run that has begun wrote it, with every value resolved.
    """
    config, named = dict(old), old["origin"]["named"]
    is_paper = old["preset"] == "paper"
    traits = {
        "cloned",
        "finite" if is_finite else "continuous",
        "table" if old["policy"].get("_target_") in TABLES else "network",
        "no_model" if old["q"].get("_target_") == "torchgail.Critic" else "model",
        f"algo.solver={old['algo'].get('solver')}",
        f"regularizer.weighting={old['regularizer'].get('weighting')}",
    }

    def is_kept(key: str) -> bool:
        if key not in OPTIONS:
            return key not in RETIRED
        is_meant = is_finite or is_paper or key in named or key in KEPT_WHEN_CONTINUOUS
        return is_meant and traits.issuperset(OPTIONS[key].only)

    for name in ("algo", "ascent", "regularizer", "q", "sampling"):
        config[name] = {k: v for k, v in given(old[name]).items() if is_kept(f"{name}.{k}")}
    if is_finite and old["algo"]["_target_"] != "torchgail.BCTrainer":
        config["prior"], config["algo"]["weight_averaging"] = 0.0, 0.0
        if "no_model" in traits or given(old["demos"]):
            config["ascent"]["calibrate_endings"] = False
    return config | {"cloning": {}, "preset": "theorem" if is_paper else old["preset"]}
