"""Behaviour cloning: the baseline, and GAIL's optional warm start."""

from typing import Any

import numpy as np
import torch

from torchgail.demos.demonstrations import Demonstrations
from torchgail.environments import EnvSource, make_env
from torchgail.errors import DivergenceError
from torchgail.models.optimizer import Adam
from torchgail.models.policies import Policy, TablePolicy
from torchgail.options import COUNT
from torchgail.problem import Problem
from torchgail.spaces import Array
from torchgail.trainers.assembly import ModuleSource, build_policy, define_problem
from torchgail.trainers.base import BaseTrainer, StepStats
from torchgail.trainers.experts import Expert
from torchgail.updates.policy_step import mean_entropy, mean_kl

BATCH = 256
LEARNING_RATE = 5e-3
STEPS_PER_ITERATION = 20
NETWORK_ITERATIONS = 50
# GAIL can only try the actions that its starting policy allows.
WARM_START_SMOOTHING = 0.05


class Cloning:
    """Maximises the likelihood of the expert's actions, smoothed towards uniform."""

    saved = ("optimizer",)

    def __init__(self, policy: Policy, expert: Expert, problem: Problem, smoothing: float) -> None:
        self.policy, self.problem, spaces = policy, problem, problem.spaces
        if isinstance(expert, Demonstrations):
            inputs = problem.expert_inputs
            targets = np.eye(spaces.num_actions)[expert.actions - spaces.first_action]
        else:
            inputs, targets = np.arange(spaces.num_states), expert
        assert inputs is not None
        self.inputs: Array = inputs
        self.targets: Array = (1 - smoothing) * targets + smoothing / spaces.num_actions
        self.optimizer = None if isinstance(policy, TablePolicy) else Adam(policy)
        self.iterations = NETWORK_ITERATIONS if self.optimizer else 1

    def sample(self) -> tuple[torch.Tensor, torch.Tensor]:
        rows = self.problem.rng.integers(len(self.inputs), size=BATCH)
        return self.problem.tensor(self.inputs[rows]), self.problem.tensor(self.targets[rows])

    def improve(self) -> None:
        """Count a table's actions, leaving unseen states uniform, or take a few Adam steps."""
        if isinstance(self.policy, TablePolicy):
            counts = np.full(tuple(self.policy.weight.shape), 1e-12)
            np.add.at(counts, self.inputs, self.targets)
            self.policy.assign(self.problem.tensor(counts / counts.sum(1, keepdims=True)))
            return
        assert self.optimizer is not None
        for _ in range(STEPS_PER_ITERATION):
            inputs, targets = self.sample()
            self.optimizer.minimize((self.policy(inputs) * targets).sum() / -BATCH, LEARNING_RATE)


@torch.enable_grad()
def warm_start_policy(policy: Policy, expert: Expert, problem: Problem) -> None:
    cloning = Cloning(policy, expert, problem, WARM_START_SMOOTHING)
    for _ in range(cloning.iterations):
        cloning.improve()


class BCTrainer(BaseTrainer):
    """Behaviour cloning, which never steps the environment. The arguments are `Trainer`'s."""

    name = "bc"
    saved = (*BaseTrainer.saved, "cloning")

    def __init__(
        self,
        env: EnvSource,
        expert: Any,
        *,
        seed: int = 0,
        gamma: float | None = None,
        iterations: int | None = None,
        policy: ModuleSource | None = None,
        encoder: ModuleSource | None = None,
        device: str | torch.device = "cpu",
    ) -> None:
        super().__init__()
        with self._clock():
            self.env = make_env(env)
            problem, expert = define_problem(self.env, expert, None, seed, gamma, encoder, device)
            self.policy = build_policy(policy, "direct", problem)
            self.cloning = Cloning(self.policy, expert, problem, smoothing=0.0)
            self.problem, self.rng, self.expert_data = problem, problem.rng, expert
            self.iterations = self.cloning.iterations if iterations is None else iterations
            COUNT("iterations", self.iterations)

    def step(self) -> StepStats:
        with self._clock(), torch.enable_grad():
            inputs, targets = self.cloning.sample()
            before = self.policy(inputs).detach()
            self.cloning.improve()
            after, weights = self.policy(inputs).detach(), torch.ones_like(before[:, 0])
        if not after.isfinite().all():
            raise DivergenceError("Cloning gave NaN or infinity. Check your policy module.")
        self.iteration += 1
        return StepStats(
            iteration=self.iteration,
            env_steps=0,
            objective=float((after * targets).sum() / BATCH),
            entropy=mean_entropy(before, weights),
            kl=mean_kl(before, after, weights),
            reward_size=0.0,
        )
