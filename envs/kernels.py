"""The compiled equations of motion of CartPole, Acrobot and MountainCar.

Explicit signatures make the kernels load with this module. Their constants and callees stay in this
file because numba's cache does not notice edits to any other. The kernels are serial: parallel ones
would override torch's thread count. Each `advance_` kernel updates `state` [size, k] in place under
`actions` [size], and fills `terminated` [size].
"""

from math import cos, pi, sin

import numba
import numpy as np
from numpy.typing import NDArray

from .compiling import compiled

GRAVITY = 9.8

CART_MASS = 1.0
POLE_MASS = 0.1
POLE_HALF_LENGTH = 0.5
CART_AND_POLE_MASS = CART_MASS + POLE_MASS
POLE_MOMENT = POLE_MASS * POLE_HALF_LENGTH
POLE_INERTIA = 4 / 3 * POLE_MOMENT * POLE_HALF_LENGTH  # a uniform rod about its end
CART_FORCE = 10.0
CART_TIME_STEP = 0.02
CART_MAX_POSITION = 2.4
POLE_MAX_ANGLE = 12 * pi / 180

LINK_LENGTH = 1.0  # Acrobot's two links are alike
LINK_MASS = 1.0
LINK_CENTRE = 0.5  # from a link's joint to its centre of mass
LINK_INERTIA = 1.0  # about that centre
ACROBOT_TIME_STEP = 0.2
SHOULDER_MAX_SPEED = 4 * pi
ELBOW_MAX_SPEED = 9 * pi

CAR_MIN_POSITION = -1.2
CAR_MAX_POSITION = 0.6
CAR_GOAL_POSITION = 0.5
CAR_MAX_SPEED = 0.07
CAR_THRUST = 0.001
CAR_GRAVITY = 0.0025

Floats = NDArray[np.float64]
Actions = NDArray[np.int64]
Flags = NDArray[np.bool_]
Vector4 = tuple[float, float, float, float]

_MATRIX = numba.float64[:, ::1]
# These two come from the caller, so strided and read-only arrays must fit as well.
_ACTIONS = numba.types.Array(numba.int64, 1, "A", readonly=True)
_MASK = numba.types.Array(numba.boolean, 1, "A", readonly=True)
_ADVANCE = numba.void(_MATRIX, _ACTIONS, numba.boolean[::1])


@compiled()
def _check_actions(actions: Actions, size: int, action_count: int) -> None:
    if len(actions) != size:
        raise ValueError("The actions do not match the batch. Pass one for each environment.")
    for action in actions:
        if not 0 <= action < action_count:
            raise ValueError("An action is out of range. Use those of the action space.")


@compiled()
def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@compiled()
def _solve_symmetric(a: float, b: float, d: float, u: float, v: float) -> tuple[float, float]:
    """Solve [[a, b], [b, d]] x = [u, v], a mass matrix against forces, by Cramer's rule."""
    determinant = a * d - b * b
    return (d * u - b * v) / determinant, (a * v - b * u) / determinant


@compiled(numba.void(_MATRIX, _MASK, _MATRIX, _MATRIX))
def restart(state: Floats, mask: Flags, bounds: Floats, starts: Floats) -> None:
    """Scale `starts` in place from [0, 1) to `bounds`, and copy them to the masked rows."""
    if len(mask) != len(state):
        raise ValueError("The mask does not match the batch. Pass one flag for each environment.")
    used = 0
    for row in range(len(state)):
        if mask[row]:
            for column in range(len(bounds)):
                low, high = bounds[column, 0], bounds[column, 1]
                starts[used, column] = low + (high - low) * starts[used, column]
                state[row, column] = starts[used, column]
            used += 1


@compiled(_ADVANCE)
def advance_cartpole(state: Floats, actions: Actions, terminated: Flags) -> None:
    """Take an explicit Euler step of the cart (mass M) and pole (mass m, half-length l).

    (M + m) ẍ + m l cos θ θ̈ = F + m l θ̇² sin θ
    m l cos θ ẍ + 4/3 m l² θ̈ = m g l sin θ
    """
    _check_actions(actions, len(state), 2)
    for i in range(len(state)):
        speed, angle, spin = state[i, 1], state[i, 2], state[i, 3]
        lean = POLE_MOMENT * sin(angle)
        force = CART_FORCE * (2 * actions[i] - 1) + lean * spin * spin
        acceleration, angular_acceleration = _solve_symmetric(
            CART_AND_POLE_MASS, POLE_MOMENT * cos(angle), POLE_INERTIA, force, GRAVITY * lean
        )
        state[i, 0] += CART_TIME_STEP * speed
        state[i, 1] += CART_TIME_STEP * acceleration
        state[i, 2] += CART_TIME_STEP * spin
        state[i, 3] += CART_TIME_STEP * angular_acceleration
        terminated[i] = abs(state[i, 0]) > CART_MAX_POSITION or abs(state[i, 2]) > POLE_MAX_ANGLE


@compiled()
def _acrobot_rates(point: Vector4, torque: float) -> Vector4:
    """Differentiate the state by M(q) q̈ = (0, torque) - velocity terms - weight."""
    shoulder, elbow, shoulder_speed, elbow_speed = point
    joint_inertia = LINK_INERTIA + LINK_MASS * LINK_CENTRE**2
    coupling = LINK_MASS * LINK_LENGTH * LINK_CENTRE
    along, across = coupling * cos(elbow), coupling * sin(elbow)
    inner_weight = GRAVITY * LINK_MASS * (LINK_CENTRE + LINK_LENGTH) * sin(shoulder)
    outer_weight = GRAVITY * LINK_MASS * LINK_CENTRE * sin(shoulder + elbow)
    shoulder_acceleration, elbow_acceleration = _solve_symmetric(
        2 * (joint_inertia + along) + LINK_MASS * LINK_LENGTH**2,
        joint_inertia + along,
        joint_inertia,
        across * elbow_speed * (2 * shoulder_speed + elbow_speed) - inner_weight - outer_weight,
        torque - across * shoulder_speed * shoulder_speed - outer_weight,
    )
    return shoulder_speed, elbow_speed, shoulder_acceleration, elbow_acceleration


@compiled()
def _add_scaled(x: Vector4, scale: float, y: Vector4) -> Vector4:
    return x[0] + scale * y[0], x[1] + scale * y[1], x[2] + scale * y[2], x[3] + scale * y[3]


@compiled()
def _wrap_angle(angle: float) -> float:
    return angle if abs(angle) <= pi else (angle + pi) % (2 * pi) - pi


@compiled(_ADVANCE)
def advance_acrobot(state: Floats, actions: Actions, terminated: Flags) -> None:
    """Take a classical Runge-Kutta step. The goal is a tip one link above the shoulder."""
    _check_actions(actions, len(state), 3)
    for i in range(len(state)):
        torque = actions[i] - 1.0
        start = end = state[i, 0], state[i, 1], state[i, 2], state[i, 3]
        rates = (0.0, 0.0, 0.0, 0.0)
        for node, weight in (0.0, 1 / 6), (0.5, 1 / 3), (0.5, 1 / 3), (1.0, 1 / 6):
            rates = _acrobot_rates(_add_scaled(start, node * ACROBOT_TIME_STEP, rates), torque)
            end = _add_scaled(end, weight * ACROBOT_TIME_STEP, rates)
        state[i, 0] = _wrap_angle(end[0])
        state[i, 1] = _wrap_angle(end[1])
        state[i, 2] = _clip(end[2], -SHOULDER_MAX_SPEED, SHOULDER_MAX_SPEED)
        state[i, 3] = _clip(end[3], -ELBOW_MAX_SPEED, ELBOW_MAX_SPEED)
        terminated[i] = cos(end[0]) + cos(end[0] + end[1]) < -1.0


@compiled(numba.void(_MATRIX, numba.float32[:, ::1]))
def observe_acrobot(state: Floats, observations: NDArray[np.float32]) -> None:
    """Fill `observations` with each angle's cosine and sine, then the two velocities."""
    for i in range(len(state)):
        for joint in range(2):
            angle = state[i, joint]
            observations[i, 2 * joint] = cos(angle)
            observations[i, 2 * joint + 1] = sin(angle)
            observations[i, 4 + joint] = state[i, 2 + joint]


@compiled(_ADVANCE)
def advance_mountain_car(state: Floats, actions: Actions, terminated: Flags) -> None:
    """Take a semi-implicit Euler step on the hill sin 3x, whose left end stops the car dead."""
    _check_actions(actions, len(state), 3)
    for i in range(len(state)):
        acceleration = CAR_THRUST * (actions[i] - 1) - CAR_GRAVITY * cos(3 * state[i, 0])
        speed = _clip(state[i, 1] + acceleration, -CAR_MAX_SPEED, CAR_MAX_SPEED)
        position = _clip(state[i, 0] + speed, CAR_MIN_POSITION, CAR_MAX_POSITION)
        state[i, 0] = position
        state[i, 1] = max(speed, 0.0) if position == CAR_MIN_POSITION else speed
        terminated[i] = position >= CAR_GOAL_POSITION and speed >= 0.0
