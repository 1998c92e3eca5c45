"""Single runs on Garnet MDPs, from which `rates` measures Table 1."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch

from torchgail.analysis.constants import measure_assumptions
from torchgail.analysis.gap import TrackGap
from torchgail.envs import Garnet
from torchgail.finite.planning import plan
from torchgail.finite.reading import read_model
from torchgail.finite.solving import occupancy
from torchgail.models.policies import TablePolicy
from torchgail.models.regularizers import L2
from torchgail.sections import RewardAscent, Sampling
from torchgail.spaces import Array
from torchgail.theory.linear import LinearProblem
from torchgail.trainers.loop import Trainer
from torchgail.updates.ascent import Ascent
from torchgail.updates.natural import NPG
from torchgail.updates.policy_step import PolicyStep
from torchgail.updates.simplex import FWPG, PPG, TRPO

GARNET = {"states": 10, "actions": 3, "branching": 3}
GAMMA, MU, RADIUS, ENTROPY, DAMPING = 0.9, 1.0, 1.0, 0.1, 1e-6


class Variant(NamedTuple):
    """A row of Table 1.

    Attributes:
        multiple: The factor on the theorem's η with which `slope` is measured.
        rate: The predicted slope of the mean gap against T.
        floor_rate: The predicted slope of the error floor against B = b.
        batch_powers: The theorem's accuracy needs B and b to grow as these powers of T.
        step_depends_on_horizon: If not, one long run contains the shorter ones.
    """

    step: PolicyStep
    multiple: float
    rate: float
    floor_rate: float
    batch_powers: tuple[float, float]
    step_depends_on_horizon: bool = True

    @property
    def sample_rate(self) -> float:
        """The predicted slope of the mean gap against the T(KB + b) samples."""
        return self.rate / (1 + max(self.batch_powers))


# The multiples come from 1, 3, 10, 30, ..., tried on MDP seeds from 100 up: large enough to leave
# the transient, and small enough not to oscillate.
VARIANTS = {
    "ppg": Variant(PPG(), 10_000, -0.5, -0.5, (1, 1), step_depends_on_horizon=False),
    "fwpg": Variant(FWPG(), 10, -0.5, -0.5, (1, 1)),
    "trpo": Variant(TRPO(), 30, -0.5, -1, (0.5, 0.5)),
    "trpo_reg": Variant(TRPO(entropy=ENTROPY), 1, -1, -1, (1, 1), step_depends_on_horizon=False),
    # Conjugate gradients give the limit of Algorithm 3, which would need T_c of about 1/λ².
    "npg": Variant(NPG(solver="cg", solver_steps=4, damping=DAMPING), 30, -0.5, -0.5, (0.5, 1)),
}


@dataclass(frozen=True)
class Run:
    """Training on one MDP.

    Attributes:
        multiple: The factor on the theorem's η.
        batches: B and b, with EstQ. None takes exact gradients and an exact Q.
        expert_noise: The chance that the planned expert takes a random action.
        starts_at_expert: Begin with the expert's policy, which leaves no transient.
    """

    algo: str
    mdp: int
    iterations: int
    multiple: float
    batches: tuple[int, int] | None = None
    expert_noise: float = 0.0
    starts_at_expert: bool = False

    def trainer(self, **ascent: Any) -> Trainer:
        """Build the theorems' preset with a table reward, and these options of its inner loop."""
        env = Garnet(**GARNET, mdp_seed=self.mdp)
        model = read_model(env)
        assert model is not None
        sampling = Sampling(gradients="exact")
        if self.batches:
            sampling = Sampling(reward_batch=self.batches[0], steps=self.batches[1])
        expert = (1 - self.expert_noise) * plan(model) + self.expert_noise / model.num_actions
        trainer = Trainer(
            env,
            expert,
            VARIANTS[self.algo].step,
            preset="theorem",
            seed=self.mdp,
            gamma=GAMMA,
            iterations=self.iterations,
            reward="table",
            regularizer=L2(mu=MU),
            ascent=RewardAscent(radius=RADIUS, **ascent),
            q="estq" if self.batches else "exact",
            sampling=sampling,
        )
        trainer.policy_step.step_size *= self.multiple
        if self.starts_at_expert:
            assert isinstance(trainer.policy, TablePolicy)
            trainer.policy.assign(torch.from_numpy(expert))
        return trainer


class Curve(NamedTuple):
    """The mean gap after each of 1, ..., T iterations, and the steps simulated in all."""

    mean_gaps: Array
    samples: int


def follow_gap(run: Run) -> Curve:
    # F's Hessian is −μI, so one step of 1/μ lands on the batch's maximiser. With exact gradients
    # that is where the theorems' smaller step ends up as K grows, at a fraction of the cost.
    trainer, means = run.trainer(steps=1, step_size=1 / MU), []
    trainer.train(callbacks=[TrackGap(), lambda _, stats: means.append(stats.metrics["gap/mean"])])
    return Curve(np.array(means), trainer.env_steps)


def follow_inner_error(run: Run, steps: int, repeats: int) -> tuple[Array, Array]:
    """Return E‖α_K − α_op‖² for K = 1, ..., `steps`, and Lemma 5's bound with exact gradients.

    The step is the theorems' β, the start is random, and the policy is the initial one.
    """
    trainer = run.trainer(steps=steps)
    model, linear = trainer.model, LinearProblem.of(trainer.objective())
    assert model is not None
    assert linear is not None
    best = linear.maximize(occupancy(model, trainer.policy.table(), GAMMA))[1]
    assert isinstance(trainer.ascent, Ascent)
    trainer.dynamics.collect(trainer.policy)
    errors = np.zeros(steps)
    for _ in range(repeats):
        trainer.ascent.redraw()
        for k in range(steps):
            trainer.ascent.step(trainer.settings.ascent.step_size)
            errors[k] += np.square(trainer.reward.table() - best).sum() / repeats
    constants = measure_assumptions(trainer)
    decay = np.arange(1, steps + 1) / constants.steps["inner_steps"].value
    return errors, constants.c_alpha**2 * np.exp(-decay)
