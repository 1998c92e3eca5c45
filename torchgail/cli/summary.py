"""What a finished run prints."""

from pathlib import Path

from torchgail.cli.config import Config
from torchgail.demos.demonstrations import counted


def summarize(result: Config, folder: Path) -> str:
    episodes, expert = result["eval_episodes"], result["expert_return"]
    basis = f"mean of {counted(episodes, 'episode')}" if episodes else "exact"
    if episodes > 1:
        basis += f", standard error {result['return_std'] / (episodes - 1) ** 0.5:.2g}"
    rows = {
        "learner's return": f"{result['return_mean']:.4g}  ({basis})",
        "expert's return": "unknown" if expert is None else f"{expert:.4g}",
    }
    if result["occupancy_tv"] is not None:
        rows["occupancy distance"] = f"{result['occupancy_tv']:.4f}  (total variation)"
    if result["gap"] is not None:
        bound = "at least " if result["gap_is_lower_bound"] else ""
        rows["optimality gap"] = f"{bound}{result['gap']:.3g}"
    rows["saved in"] = str(folder)
    title = (
        f"{result['algo']} on {result['env_id']}, seed {result['seed']}: "
        f"{counted(result['iterations'], 'iteration')}, "
        f"{result['env_steps']:,} steps, "
        f"{result['train_seconds']:.1f} s"
    )
    return "\n".join([title, *(f"  {name:<20}{value}" for name, value in rows.items())])
