"""Builders of the parts and the tiny trainers that many tests need."""

import gymnasium as gym
import numpy as np
import torch
from torch import nn

import torchgail
from torchgail.environments import make_env
from torchgail.finite.outcomes import has_model
from torchgail.problem import Problem
from torchgail.rollouts.chain import EnvChain
from torchgail.rollouts.env_batch import GymnasiumBatch
from torchgail.rollouts.pools import SerialPool

TRAINERS = {
    "ppg": torchgail.PPGTrainer,
    "fwpg": torchgail.FWPGTrainer,
    "trpo": torchgail.TRPOTrainer,
    "npg": torchgail.NPGTrainer,
}


class SpaceEnv(gym.Env):
    """Shows random points of any space, takes the actions 5, 6 and 7, and sometimes terminates."""

    def __init__(self, observation_space):
        self.observation_space = observation_space
        self.action_space = gym.spaces.Discrete(3, start=5)
        observation_space.seed(0)
        self.points = [observation_space.sample() for _ in range(16)]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.points[self.np_random.integers(16)], {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.reset()[0], 0.0, self.np_random.random() < 0.1, False, {}


def problem_of(env, gamma=0.8, seed=0):
    spaces, rng = torchgail.Spaces.of(env), np.random.default_rng(seed)
    return Problem(spaces=spaces, gamma=gamma, device=torch.device("cpu"), rng=rng)


def pair_vector(steps):
    """Return a finite batch's mass at each pair, and then in the absorbing state."""
    return np.append(steps.weights, steps.end_weights.sum())


def policy_of(env, probs, kind=torchgail.DirectPolicy):
    policy = kind(torchgail.Spaces.of(env))
    policy.assign(torch.from_numpy(probs))
    return policy


def reward_of(env, pair_rewards):
    reward = torchgail.TableReward(torchgail.Spaces.of(env))
    values = torch.from_numpy(pair_rewards)
    reward.weight.data.copy_(values[:-1].view_as(reward.weight))
    reward.absorbing.data.copy_(values[-1:])
    return reward


def env_chain(envs, problem, horizon=None, restarts=True):
    batch = GymnasiumBatch(SerialPool(envs, problem.spaces, reads_rewards=False), problem.rng)
    return EnvChain(problem, batch, horizon, restarts=restarts)


def action_values(policy, inputs, seed=0, trajectory=()):
    """Make up Q and state weights for the policy at `inputs`."""
    rng, log_probs = np.random.default_rng(seed), policy(inputs).detach()
    q_values = torch.from_numpy(rng.normal(size=log_probs.shape)).to(log_probs)
    weights = torch.from_numpy(rng.dirichlet(np.full(len(inputs), 5.0))).to(log_probs)
    return torchgail.ActionValues(inputs, log_probs, q_values, weights, np.array(trajectory, int))


def randomized(module, seed=0, scale=0.3):
    """Move a module's trainable weights to a seeded random point."""
    rng = np.random.default_rng(seed)
    for weight in module.parameters():
        if weight.requires_grad:
            weight.data.copy_(torch.from_numpy(rng.normal(0, scale, weight.shape)))
    return module


def own_network(inputs=4, outputs=2):
    return nn.Sequential(nn.Linear(inputs, 8), nn.ReLU(), nn.Dropout(0.5), nn.Linear(8, outputs))


def builtin_demos(env_id, episodes=2):
    expert = torchgail.builtin_expert(env_id)
    return torchgail.record_demonstrations(expert, env_id, episodes=episodes)


def tiny_trainer(env, expert, algo="trpo", **options):
    """Make a trainer whose iterations take milliseconds."""
    instance, sampling = make_env(env), {"steps": 48, "reward_batch": 32}
    is_continuous = not torchgail.Spaces.of(instance).num_states
    if instance is not env and (options.get("q") == "critic" or not has_model(instance)):
        sampling["chains"] = 3
    if not is_continuous and (options.get("q") == "critic" or not has_model(instance)):
        del sampling["reward_batch"]
    if is_continuous:
        sampling["random_steps"] = 48
        if options.get("warm_start", True) or options.get("prior", 1):
            options.setdefault("cloning", torchgail.Cloning(epochs=2))
    options = {"sampling": torchgail.Sampling(**sampling), "gamma": 0.95, **options}
    return TRAINERS[algo](env, expert, **options)


def weights_of(*modules):
    """Copy every weight and buffer into one vector."""
    tensors = [tensor for module in modules for tensor in module.state_dict().values()]
    return np.concatenate([tensor.double().numpy().ravel() for tensor in tensors])


def assert_same_weights(trainer, other):
    np.testing.assert_array_equal(
        weights_of(trainer.policy, trainer.reward), weights_of(other.policy, other.reward)
    )
