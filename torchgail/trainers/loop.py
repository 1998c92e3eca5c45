"""Algorithm 1."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch

from torchgail.defaults import usual
from torchgail.environments import EnvSource
from torchgail.errors import DivergenceError
from torchgail.models.policies import NetworkPolicy
from torchgail.models.regularizers import Concave, Regularizer
from torchgail.models.rewards import NetworkReward, Reward
from torchgail.options import THEOREM, instance_of
from torchgail.sections import Cloning, RewardAscent, Sampling, with_defaults
from torchgail.steps import ActionValues
from torchgail.theory.objective import Objective
from torchgail.trainers import assembly
from torchgail.trainers.base import BaseTrainer, StepStats
from torchgail.trainers.identity import dynamics_identity, objective_identity
from torchgail.trainers.settings import ModuleSource, QOptions, Settings
from torchgail.updates.ascent import Ascent, NoAscent, RewardStats
from torchgail.updates.averaging import WeightAverage
from torchgail.updates.policy_step import PolicyStep, mean_entropy, mean_kl

SHARED_KEYS = ("iterations", "warm_start", "prior", "policy", "reward", "regularizer", "q")
WATCHED_IMAGES = 128


class Trainer(BaseTrainer):
    """Solves min_θ max_α V(π_E, r_α) − V(π_θ, r_α) − ψ(α) with any policy step.

    None stands for the default that suits the problem, and `settings` shows what each became.

    Args:
        env: An id, a function that makes the environment, an instance (one chain) or a `VectorEnv`.
        expert: Demonstrations, a policy, a function from observation to action, or a table.
        seed: Decides all of training.
        gamma: γ. By default 1/(1 − γ) is the length of the expert's episodes.
        iterations: T, the iterations that `train` runs.
        policy: `direct`, `softmax`, `mlp`, `cnn`, or your module from inputs to logits.
        reward: `mlp`, `cnn`, `linear`, `table`, `smooth`, or your module from inputs to r(s, ·) or
            from (inputs, actions) to r(s, a).
        encoder: Your module from inputs to features. Each network gets a copy.
        images: False takes an observation that looks like an image as a list of numbers.
        regularizer: `combined`, `l2`, `visit`, `concave`, or a `Regularizer`.
        ascent: The options of the reward step.
        q: `exact`, `estq`, `critic`, or one of their classes with options.
        sampling: How much is sampled, and from where.
        cloning: How the warm start and the prior are cloned.
        warm_start: Start from behaviour cloning.
        prior: The weight of a pull towards the cloned policy, which also grows with its entropy.
        preset: `paper` runs Algorithms 1 to 3 as written, and `theorem` adds the theorems' steps.
        device: Where the networks run.
    """

    saved = (
        *BaseTrainer.saved,
        *(
            "average",
            "prior",
            "reward",
            "regularizer",
            "ascent",
            "expert",
            "dynamics",
            "policy_step",
        ),
    )

    def __init__(
        self,
        env: EnvSource,
        expert: Any,
        policy_step: PolicyStep,
        *,
        seed: int = usual("seed"),
        gamma: float | None = None,
        iterations: int | None = None,
        policy: ModuleSource | None = None,
        reward: ModuleSource | None = None,
        encoder: ModuleSource | None = None,
        images: bool | None = None,
        regularizer: str | Mapping[str, Any] | Regularizer | None = None,
        ascent: RewardAscent | None = None,
        q: str | Mapping[str, Any] | QOptions | None = None,
        sampling: Sampling | None = None,
        cloning: Cloning | None = None,
        warm_start: bool | None = None,
        prior: float | None = None,
        preset: str = usual("preset"),
        device: str | torch.device = usual("device"),
    ) -> None:
        instance_of(PolicyStep)("policy_step", policy_step)
        asked = Settings.among(locals(), algo=policy_step)
        super().__init__()
        with self._building(env):
            self.model = assembly.choose_model(q, self.env)
            problem, settings, expert = assembly.define_problem(
                env, self.env, expert, self.model, asked
            )
            self._adopt(problem, settings, expert)
            identity, self.probe_steps = dynamics_identity(self.env, self.model)
            sides = assembly.build_sides(
                env, self.env, expert, self.model, settings, problem, self.resources
            )
            self.expert, self.dynamics = sides.expert, sides.dynamics
            self.policy = assembly.build_module(NetworkPolicy, settings, problem, sides.moments)
            self.policy.note_legal_table(self.model and self.model.legal)
            self.reward: Reward = assembly.build_module(
                NetworkReward, settings, problem, sides.moments
            )
            self.prior = assembly.start_from_cloning(self.policy, expert, settings, problem)
            assembly.share_features(self.policy, self.dynamics)
            self.problem = problem = replace(problem, spread=sides.moments and sides.moments.spread)
            self.settings = settings = self._with_theorems(settings)
            self.regularizer = settings.regularizer.started(problem)
            self.ascent: Ascent | NoAscent = NoAscent()
            if self.expert:
                sources = (self.expert, self.dynamics, sides.endings)
                self.ascent = Ascent(
                    problem, settings.ascent, self.reward, self.regularizer, *sources
                )
            self.policy_step = settings.algo.started(problem, self.policy)
            self.average = WeightAverage(self.policy, settings.algo.weight_averaging)
            self.name = self.policy_step.name
            self.identity |= identity | objective_identity(settings)

    @property
    def env_steps(self) -> int:
        expert_steps = self.expert.env_steps if self.expert else 0
        return self.probe_steps + expert_steps + self.dynamics.env_steps

    def step(self) -> StepStats:
        """Run one outer iteration: K steps on the reward, then one on the policy."""
        policy, policy_step = self.policy, self.policy_step
        with self._stepping(), self.average.iterate(self.iteration):
            self.dynamics.collect(policy)
            reward_stats = self.ascent.run(self.iteration)  # α ← Proj(α + β ∇_α F), K times
            values = self.dynamics.action_values(policy, self.reward, policy_step.entropy_weight)
            self._require_finite(float(values.q_values.sum()), "reward", "ascent.step_size")
            step_size = policy_step.step_size_at(self.iteration)
            policy_step.update(policy, self.prior(values), step_size)  # PPG, FWPG, TRPO or NPG
            return self._conclude(reward_stats, values)

    def objective(self) -> Objective:
        """Return F on a copy of the reward, for measurements that leave training alone."""
        origin = self.ascent.origin if isinstance(self.ascent, Ascent) else None
        return self._objective(self.regularizer, origin)

    def _objective(self, regularizer: Regularizer, origin: torch.Tensor | None = None) -> Objective:
        parts = (self.reward, regularizer, self.settings.ascent, origin)
        return Objective(self.problem, self.model, self.expert_data, *parts)

    def _with_theorems(self, settings: Settings) -> Settings:
        """Fill in the values that depend on the reward's own constants."""
        steps = (*settings.options("algo").values(), settings.ascent.step_size)
        if THEOREM not in steps and not isinstance(settings.regularizer, Concave):
            return settings
        from torchgail.theory.theorems import prescribe  # Its imports are slow.

        parts = (settings.regularizer, settings.ascent, settings.algo, settings.iterations)
        regularizer, ascent, algo = prescribe(*parts, self.policy, self._objective)
        return replace(settings, regularizer=regularizer, ascent=ascent, algo=algo)

    @torch.no_grad()
    def _conclude(self, reward_stats: RewardStats, values: ActionValues) -> StepStats:
        if self.settings.images:  # A pass over them all would take a tenth of the iteration.
            values = values.first(WATCHED_IMAGES)
        kl = mean_kl(values.log_probs, self.policy(values.inputs, values.legal), values.weights)
        self._require_finite(kl, "policy", "algo.step_size")
        self.iteration += 1
        return StepStats(
            iteration=self.iteration,
            env_steps=self.env_steps,
            entropy=mean_entropy(values.log_probs, values.weights),
            kl=kl,
            **reward_stats._asdict(),
        )

    def _require_finite(self, value: float, subject: str, setting: str) -> None:
        if not math.isfinite(value):
            raise DivergenceError(
                f"The {subject} update gave NaN or infinity at iteration {self.iteration + 1}, "
                f"so training stopped. Lower {setting}."
            )


Trainer.__doc__ = with_defaults(Trainer.__doc__, SHARED_KEYS)
