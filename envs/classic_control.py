"""Batched CartPole, Acrobot and MountainCar, and the Gymnasium environments that they equal."""

from collections.abc import Callable
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.envs.classic_control import AcrobotEnv, CartPoleEnv, MountainCarEnv
from numpy.typing import NDArray

from . import kernels
from .batched import BatchedEnv


class BatchedClassicControl(BatchedEnv):
    """A deterministic system whose episodes start uniformly in a box."""

    original: ClassVar[type[gym.Env[Any, Any]]]
    physics: ClassVar[dict[str, Any]]  # the attributes of `original` that the kernel assumes
    advance: Callable[[NDArray[np.float64], NDArray[np.int64], NDArray[np.bool_]], None]

    @classmethod
    def reproduces(cls, env: gym.Env[Any, Any]) -> bool:
        """Tell whether `env` is the original, with stock physics, spaces and methods."""
        if type(env) is not cls.original or _has_patched_method(env):
            return False
        stock = cls.original()
        return (
            all(
                np.array_equal(getattr(env, name, np.nan), value)
                for name, value in cls.physics.items()
            )
            and env.observation_space == stock.observation_space
            and env.action_space == stock.action_space
        )

    def reset(self, mask: NDArray[np.bool_]) -> NDArray[np.float32]:
        # Drawn here because handing a Generator to numba costs more than the whole call.
        starts = self.rng.random((np.count_nonzero(mask), len(self.start_bounds)))
        kernels.restart(self._state, mask, self.start_bounds, starts)
        return self._observe(starts)

    def step(
        self, actions: NDArray[np.int64]
    ) -> tuple[NDArray[np.float32], NDArray[np.bool_], NDArray[np.bool_]]:
        terminated = np.empty(self.size, np.bool_)
        self.advance(self._state, actions, terminated)
        return self._observe(self._state), terminated, np.zeros(self.size, np.bool_)

    def _observe(self, state: NDArray[np.float64]) -> NDArray[np.float32]:
        return state.astype(np.float32)


class BatchedCartPole(BatchedClassicControl):
    """The state is position, velocity, pole angle and angular velocity."""

    original = CartPoleEnv
    physics: ClassVar[dict[str, Any]] = {
        "gravity": kernels.GRAVITY,
        "masscart": kernels.CART_MASS,
        "masspole": kernels.POLE_MASS,
        "total_mass": kernels.CART_AND_POLE_MASS,
        "length": kernels.POLE_HALF_LENGTH,
        "polemass_length": kernels.POLE_MOMENT,
        "force_mag": kernels.CART_FORCE,
        "tau": kernels.CART_TIME_STEP,
        "kinematics_integrator": "euler",
        "theta_threshold_radians": kernels.POLE_MAX_ANGLE,
        "x_threshold": kernels.CART_MAX_POSITION,
    }
    start_bounds = np.array([[-0.05, 0.05]] * 4)
    advance = staticmethod(kernels.advance_cartpole)


class BatchedAcrobot(BatchedClassicControl):
    """The state is the shoulder and elbow angles, then their velocities."""

    original = AcrobotEnv
    physics: ClassVar[dict[str, Any]] = {
        "dt": kernels.ACROBOT_TIME_STEP,
        "LINK_LENGTH_1": kernels.LINK_LENGTH,
        "LINK_LENGTH_2": kernels.LINK_LENGTH,
        "LINK_MASS_1": kernels.LINK_MASS,
        "LINK_MASS_2": kernels.LINK_MASS,
        "LINK_COM_POS_1": kernels.LINK_CENTRE,
        "LINK_COM_POS_2": kernels.LINK_CENTRE,
        "LINK_MOI": kernels.LINK_INERTIA,
        "MAX_VEL_1": kernels.SHOULDER_MAX_SPEED,
        "MAX_VEL_2": kernels.ELBOW_MAX_SPEED,
        "AVAIL_TORQUE": [-1.0, 0.0, 1.0],
        "torque_noise_max": 0.0,
        "book_or_nips": "book",
    }
    start_bounds = np.array([[-0.1, 0.1]] * 4)
    advance = staticmethod(kernels.advance_acrobot)

    def state_of(self, observations: NDArray[np.floating]) -> NDArray[np.float64]:
        angles = np.arctan2(observations[:, [1, 3]], observations[:, [0, 2]])
        return np.hstack([angles, observations[:, 4:]], dtype=np.float64)

    def _observe(self, state: NDArray[np.float64]) -> NDArray[np.float32]:
        observations = np.empty((len(state), 6), np.float32)
        kernels.observe_acrobot(state, observations)
        return observations


class BatchedMountainCar(BatchedClassicControl):
    """The state is position and velocity."""

    original = MountainCarEnv
    physics: ClassVar[dict[str, Any]] = {
        "min_position": kernels.CAR_MIN_POSITION,
        "max_position": kernels.CAR_MAX_POSITION,
        "max_speed": kernels.CAR_MAX_SPEED,
        "goal_position": kernels.CAR_GOAL_POSITION,
        "goal_velocity": 0.0,
        "force": kernels.CAR_THRUST,
        "gravity": kernels.CAR_GRAVITY,
    }
    start_bounds = np.array([[-0.6, -0.4], [0.0, 0.0]])
    advance = staticmethod(kernels.advance_mountain_car)


BATCHED_CLASSES = (BatchedCartPole, BatchedAcrobot, BatchedMountainCar)


def _has_patched_method(env: gym.Env[Any, Any]) -> bool:
    env_class = type(env)
    on_instance = any(callable(getattr(env_class, name, None)) for name in vars(env))
    on_class = any(
        callable(member) and getattr(member, "__module__", None) != env_class.__module__
        for name, member in vars(env_class).items()
        if not name.startswith("__")
    )
    return on_instance or on_class
