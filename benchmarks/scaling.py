"""The finite sampler's speed, the cost of an iteration as a model grows, and `predict`.

python benchmarks/scaling.py
"""

import resource
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import gymnasium as gym
import numpy as np
import torch
from tasks import print_header, print_row

import torchgail

SIZES = {
    "torchgail/GridWorld-v0": [{"size": 100}, {"size": 316}],
    "torchgail/Garnet-v0": [{"states": 10_000}, {"states": 100_000}],
}


def sampler_speed() -> None:
    print_header("Steps a second", "`env.step`", "Compiled chain", "Ratio")
    for env_id in ("FrozenLake8x8-v1", "CliffWalking-v1", "Taxi-v4"):
        env = gym.make(env_id)
        trainer = torchgail.TRPOTrainer(env, torchgail.builtin_expert(env), gamma=0.99)
        chain = trainer.dynamics.chain
        chain.follow(trainer.policy.table())
        started = time.process_time()
        for _ in range(5_000):
            chain.sample()
        compiled = chain.env_steps / (time.process_time() - started)  # Absorbed steps don't count.
        actions = np.random.default_rng(0).integers(env.action_space.n, size=100_000).tolist()
        env.reset(seed=0)
        started = time.process_time()
        for action in actions:
            if any(env.step(action)[2:4]):
                env.reset()
        looped = len(actions) / (time.process_time() - started)
        print_row([env_id, f"{looped:,.0f}", f"{compiled:,.0f}", f"{compiled / looped:.0f}×"])


def default_run(env_id: str, kwargs: dict[str, int]) -> tuple[int, float, float, float, float]:
    torch.set_num_threads(1)
    env = gym.make(env_id, **kwargs)
    expert = torchgail.builtin_expert(env)
    trainer = torchgail.TRPOTrainer(env, expert)
    started = time.process_time()
    trainer.train()
    seconds = (time.process_time() - started) / trainer.iterations
    returns = (torchgail.evaluate(policy, env).mean for policy in (expert, trainer.policy))
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return int(env.observation_space.n), seconds, gigabytes, *returns


def model_size() -> None:
    print_header(
        "Default trpo", "States", "An iteration", "Ratio", "Peak memory", "Expert", "Learner"
    )
    for env_id, sizes in SIZES.items():
        smallest = None
        for kwargs in sizes:
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:  # For its own peak memory.
                states, seconds, memory, *returns = pool.submit(
                    default_run, env_id, kwargs
                ).result()
            smallest = smallest or seconds
            cost = [f"{seconds * 1e3:.0f} ms", f"{seconds / smallest:.1f}×", f"{memory:.2f} GB"]
            print_row([env_id, f"{states:,}", *cost, *(f"{x:.1f}" for x in returns)])


def predict_speed() -> None:
    print_header("One call", "`predict`", "`env.step`")
    for env_id in ("FrozenLake8x8-v1", "CartPole-v1"):
        env = gym.make(env_id)
        policy = torchgail.TRPOTrainer(env, torchgail.builtin_expert(env)).policy
        observation, _ = env.reset(seed=0)
        calls = (
            lambda policy=policy, observation=observation: policy.predict(observation),
            lambda env=env: any(env.step(0)[2:4]) and env.reset(),
        )
        print_row(
            [env_id, *(f"{timeit.timeit(call, number=10_000) * 100:.0f} µs" for call in calls)]
        )


if __name__ == "__main__":
    torch.set_num_threads(1)
    sampler_speed()
    predict_speed()
    model_size()
