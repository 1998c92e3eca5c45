"""Training with a run's callbacks, and writing what the run leaves behind."""

import warnings
from contextlib import ExitStack, closing
from typing import Any

import numpy as np

from torchgail.analysis.comparison import Evaluate
from torchgail.analysis.constants import measure_assumptions
from torchgail.analysis.gap import TrackGap, gap_meter, optimality_gap, return_loss_bound
from torchgail.cli.building import build_expert, build_trainer, resolved, use_threads
from torchgail.cli.config import Config, given
from torchgail.cli.env_section import checked_env, env_source
from torchgail.cli.migration import upgraded_config
from torchgail.cli.run_folder import RunFolder, write_json
from torchgail.cli.signals import Interrupted, collecting_signals
from torchgail.cli.summary import summarize
from torchgail.demos.demonstrations import Demonstrations
from torchgail.errors import InputError
from torchgail.finite.solving import occupancy
from torchgail.models.policies import Policy
from torchgail.trainers.base import Callback, StepStats
from torchgail.trainers.callbacks import Checkpoint, ProgressBar
from torchgail.trainers.callbacks_tensorboard import TensorBoardLog
from torchgail.trainers.loop import Trainer


class Run:
    """A trainer built from a config, at the point that its folder's checkpoint has reached."""

    def __init__(self, config: Config, folder: RunFolder, resources: ExitStack) -> None:
        use_threads(config["threads"])
        with checked_env(config["env"]) as env:
            config = upgraded_config(config, env)
            expert, builtin = build_expert(config, env)
        self.folder, self.trainer = folder, build_trainer(config, env_source(config["env"]), expert)
        resources.enter_context(self.trainer)
        self.config = resolved(config, self.trainer)
        planned = builtin if isinstance(builtin, Policy) else None  # Its return is known exactly.
        options = given(config["eval"], "every", "episodes")
        is_alone = config["sampling"].get("chains") == 1
        self.evaluate = Evaluate(self.trainer.env if is_alone else None, expert=planned, **options)
        self.log = TensorBoardLog(folder.path, config["log"]["every"])
        self.callbacks: list[Callback] = [self.evaluate, *self._gap_trackers(), self.log]
        every = config["checkpoint"]["every"]
        self.checkpoint = Checkpoint(folder.checkpoint, every, self.callbacks)
        if isinstance(expert, Demonstrations):
            self._require_same_demos()
        if folder.checkpoint.exists():
            self._load()
        else:
            self._begin()
        folder.result.unlink(missing_ok=True)
        folder.error.unlink(missing_ok=True)
        folder.write_config(self.config)

    def finish(self, *, may_draw_progress: bool) -> None:
        self._train(may_draw_progress and self.config["log"]["progress"])
        self.trainer.policy.save(self.folder.policy)
        if isinstance(self.trainer, Trainer):
            self.trainer.reward.save(self.folder.reward)
            if self.config["log"]["assumptions"] or self.config["preset"] == "theorem":
                write_json(self.folder.assumptions, measure_assumptions(self.trainer).to_dict())
        result = self._result()
        if (
            self.config["log"]["pictures"]
            and self.evaluate.evaluator(self.trainer).model is not None
        ):
            self._draw(result)
        write_json(self.folder.result, result)
        print(summarize(result, self.folder.shown), flush=True)

    def _gap_trackers(self) -> list[Callback]:
        if not self.config["log"]["gap"]:
            return []
        if gap_meter(self.trainer) is None:
            warnings.warn(
                "log.gap is ignored, since the optimality gap is unknown for these settings. It "
                "needs GAIL on a transition model, and with demonstrations a linear reward.",
                stacklevel=1,
            )
            return []
        return [TrackGap(self.config["eval"]["every"] or -(-self.trainer.iterations // 20))]

    def _require_same_demos(self) -> None:
        checksum = self.trainer.identity["expert"]
        if self.config["origin"].setdefault("demos_checksum", checksum) != checksum:
            raise InputError(
                f"The demonstrations have changed since {self.folder.path} began. "
                "Put the earlier ones back, or start a new run."
            )

    def _begin(self) -> None:
        if self.folder.result.exists():
            raise InputError(f"{self.folder.checkpoint} is gone. Restore it, or start a new run.")
        untrained = self.evaluate.measure(self.trainer)
        self.log.length = 0
        self.log.write(0, untrained)
        self.checkpoint.save(self.trainer)

    def _load(self) -> None:
        self.checkpoint.load(self.trainer)
        done, planned = self.trainer.iteration, self.trainer.iterations
        if done > planned:
            raise InputError(
                f"The run is past {planned} iterations. Set iterations={done} or more."
            )
        print(f"Resuming {self.folder.shown} at iteration {done} of {planned}.")

    def _train(self, show_progress: bool) -> None:
        trainer = self.trainer
        # The trainer reports a non-finite update itself, with the setting to lower.
        with (
            collecting_signals() as signals,
            closing(ProgressBar()) as bar,
            np.errstate(all="ignore"),
        ):

            def stop_if_signalled(_: Any, __: StepStats) -> None:
                if signals:
                    trainer.stop()

            shown = [bar] if show_progress else []
            trainer.train(callbacks=[*self.callbacks, stop_if_signalled, *shown, self.checkpoint])
        if signals:
            raise Interrupted(
                signals[0],
                f"Stopped and saved at iteration {trainer.iteration}. "
                f"Continue with resume={self.folder.shown}",
            )

    def _result(self) -> Config:
        trainer, baseline = self.trainer, self.evaluate.baseline(self.trainer)
        options = given({"episodes": self.config["eval"]["final_episodes"]})
        returns = self.evaluate.evaluator(trainer)(
            trainer.policy, seed=self.config["seed"], **options
        )
        gap, distance = optimality_gap(trainer), baseline.occupancy_tv(trainer.policy)
        gamma = trainer.problem.gamma
        return {
            "env_id": self.config["env"]["id"],
            "algo": trainer.name,
            "seed": self.config["seed"],
            "return_mean": returns.mean,
            "return_std": returns.std,
            "eval_episodes": returns.episodes,
            "expert_return": baseline.mean_return,
            "iterations": trainer.iteration,
            "env_steps": int(trainer.env_steps),
            "train_seconds": trainer.train_seconds,
            "gamma": gamma,
            "occupancy_tv": distance,
            "return_loss_bound": None if distance is None else return_loss_bound(distance, gamma),
            "gap": gap and gap.value,
            "gap_is_lower_bound": gap and bool(gap.is_lower_bound),
            "curve": self.evaluate.curve,
        }

    def _draw(self, result: Config) -> None:
        from torchgail.analysis.grid_picture import Behaviour, draw_grid, grid_of

        trainer, expert = self.trainer, self.evaluate.baseline(self.trainer)
        if (grid := grid_of(trainer.env)) is None:
            return
        assert expert.model is not None
        assert expert.probs is not None
        assert expert.occupancy is not None
        known = "" if expert.mean_return is None else f": return {expert.mean_return:.3g}"
        probs = trainer.policy.table()
        behaviours = [
            Behaviour(f"Expert{known}", expert.probs, expert.occupancy),
            Behaviour(
                f"Learner ({trainer.name}): return {result['return_mean']:.3g}",
                probs,
                occupancy(expert.model, probs, expert.gamma),
            ),
        ]
        rewards = trainer.reward.table() if isinstance(trainer, Trainer) else None
        draw_grid(self.folder.picture, grid, behaviours, rewards)
