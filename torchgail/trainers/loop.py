"""Algorithm 1."""

import math
from dataclasses import replace
from typing import Any

import torch

from torchgail.environments import EnvSource, make_env
from torchgail.errors import DivergenceError
from torchgail.models.regularizers import REGULARIZERS, Regularizer
from torchgail.models.rewards import REWARDS
from torchgail.options import COUNT, FLAG, instance_of, one_of
from torchgail.sampling.batches import ActionValues, Sampling
from torchgail.sampling.model_q import QEstimator
from torchgail.trainers.assembly import (
    ModuleSource,
    build_module,
    build_policy,
    build_samplers,
    choose_part,
    choose_q,
    define_problem,
    traits_of,
)
from torchgail.trainers.base import BaseTrainer, StepStats
from torchgail.trainers.cloning import warm_start_policy
from torchgail.trainers.theorems import apply_theorem_step_sizes
from torchgail.updates.ascent import Ascended, RewardAscent
from torchgail.updates.policy_step import PolicyStep, mean_entropy, mean_kl

NETWORK_ITERATIONS = 190


class Trainer(BaseTrainer):
    """Solves min_θ max_α V(π_E, r_α) − V(π_θ, r_α) − ψ(α) with any policy step.

    Whatever is left out gets the default for this kind of environment.

    Args:
        env: An id, a function that makes the environment, or an instance (one chain).
        expert: Demonstrations, a policy, a function from observation to action, or a table.
        gamma: γ. By default 1/(1 − γ) is the length of the expert's episodes.
        iterations: T, the iterations that `train` runs.
        policy: `direct`, `softmax`, `mlp`, or your module from inputs to logits.
        reward: `mlp`, `linear`, `table`, `smooth`, or your module from inputs to r(s, ·).
        encoder: Your module from inputs to features. Each network gets a copy.
        regularizer: `combined`, `l2`, `visit`, `concave`, or a `Regularizer`.
        q: `exact`, `estq`, `critic`, or one of their classes with options.
        warm_start: Start from behaviour cloning.
        preset: `paper` takes the defaults of Algorithms 1 to 3 and the theorems.
    """

    saved = (
        *BaseTrainer.saved,
        "reward",
        "expert",
        "sampler",
        "ascent",
        "regularizer",
        "q",
        "policy_step",
    )

    def __init__(
        self,
        env: EnvSource,
        expert: Any,
        policy_step: PolicyStep,
        *,
        seed: int = 0,
        gamma: float | None = None,
        iterations: int | None = None,
        policy: ModuleSource | None = None,
        reward: ModuleSource = "mlp",
        encoder: ModuleSource | None = None,
        regularizer: str | Regularizer | None = None,
        ascent: RewardAscent | None = None,
        q: str | QEstimator | None = None,
        sampling: Sampling | None = None,
        warm_start: bool = False,
        preset: str = "practical",
        device: str | torch.device = "cpu",
    ) -> None:
        super().__init__()
        one_of("practical", "paper")("preset", preset)
        FLAG("warm_start", warm_start)
        is_paper = preset == "paper"
        ascent, sampling = ascent or RewardAscent(), sampling or Sampling()
        instance_of(PolicyStep)("policy_step", policy_step)
        instance_of(RewardAscent)("ascent", ascent)
        instance_of(Sampling)("sampling", sampling)
        with self._clock():
            self.env = make_env(env)
            q, model = choose_q(q, self.env, is_paper)
            problem, expert = define_problem(self.env, expert, model, seed, gamma, encoder, device)
            self.policy = build_policy(policy, policy_step.table_policy, problem)
            self.reward = build_module(reward, REWARDS, problem)
            traits = traits_of(problem, self.policy, self.reward, ascent.objective, is_paper)
            self.problem = problem = replace(problem, traits=traits)
            usual = policy_step.table_iterations if "table" in traits else NETWORK_ITERATIONS
            self.iterations = usual if iterations is None else iterations
            COUNT("iterations", self.iterations)
            regularizer = regularizer or ("concave" if is_paper else "combined")
            regularizer = choose_part("regularizer", regularizer, REGULARIZERS)
            self.regularizer = regularizer.prepared(problem)
            self.ascent = ascent.prepared(problem, self.reward, self.regularizer)
            self.q = q.prepared(problem, model)
            self.policy_step = policy_step.prepared(problem, self.policy)
            self.sampling = sampling.prepared(problem)
            self.expert, self.sampler = build_samplers(env, self.env, expert, self.sampling)
            self.name, self.rng, self.expert_data = self.policy_step.name, problem.rng, expert
            apply_theorem_step_sizes(self)
            if warm_start:
                warm_start_policy(self.policy, expert, problem)

    @property
    def env_steps(self) -> int:
        return self.expert.env_steps + self.sampler.env_steps + self.q.env_steps

    def step(self) -> StepStats:
        """Run one outer iteration: K steps on the reward, then one on the policy."""
        with self._clock(), torch.enable_grad():
            rollout = self.sampler.rollout(self.policy)
            self.ascent.begin(self.iteration)
            for _ in range(self.ascent.steps):  # α ← Proj(α + β ∇_α F)
                expert, learner = self.expert.visits(), self.sampler.visits()
                ascended = self.ascent.step(expert, learner, self.policy)
            entropy_weight = self.policy_step.entropy_weight
            values = self.q.estimate(rollout, self.policy, self.reward, entropy_weight)
            self._require_finite(float(values.q_values.sum()), "reward", "ascent.step_size")
            step_size = self.policy_step.step_size_at(self.iteration)
            self.policy_step.update(self.policy, values, step_size)  # PPG, FWPG, TRPO or NPG
            return self._conclude(ascended, values)

    @torch.no_grad()
    def _conclude(self, ascended: Ascended, values: ActionValues) -> StepStats:
        log_probs, weights, point = values.log_probs, values.weights, ascended.point
        kl = mean_kl(log_probs, self.policy(values.inputs), weights)
        self._require_finite(kl, "policy", "algo.step_size")
        self.iteration += 1
        return StepStats(
            iteration=self.iteration,
            env_steps=self.env_steps,
            objective=float(ascended.objective),
            entropy=mean_entropy(log_probs, weights),
            kl=kl,
            reward_size=math.sqrt(
                float(point.values.square().dot(point.expert + point.learner)) / 2
            ),
        )

    def _require_finite(self, value: float, subject: str, setting: str) -> None:
        if not math.isfinite(value):
            raise DivergenceError(
                f"The {subject} update gave NaN or infinity at iteration {self.iteration + 1}, "
                f"so training stopped. Lower {setting}."
            )
