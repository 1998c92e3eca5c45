"""Scripted experts: functions from a raw observation of a stock environment to an action.

The gains for Acrobot, MountainCar and LunarLander come from a cross-entropy search on the return.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The velocity above which MountainCar pushes right, as a broken line over its position.
_CAR_POSITIONS = (-1.2, -0.9, -0.7, -0.55, -0.45, -0.3, 0.0)
_CAR_SWITCH_VELOCITIES = (-0.0268, -0.0077, -0.0006, -0.0084, 0.0013, 0.0281, 0.0011)


def balance_cartpole(observation: NDArray[np.float32]) -> int:
    """Push the way the pole is falling, which also leans it back towards the centre."""
    position, velocity, angle, spin = map(float, observation)
    return int(0.03 * position + 0.1 * velocity + angle + 0.3 * spin > 0)


def swing_up_acrobot(observation: NDArray[np.float32]) -> int:
    """Add energy by turning the elbow the way it moves, timed by the swing of both links."""
    cos_shoulder, sin_shoulder, cos_elbow, sin_elbow, shoulder_speed, elbow_speed = map(
        float, observation
    )
    sin_outer_link = sin_shoulder * cos_elbow + cos_shoulder * sin_elbow
    swing = (0.66 * cos_elbow - 0.48) * shoulder_speed + 0.17 * sin_elbow - 0.54 * sin_outer_link
    return 2 if elbow_speed + swing > 0 else 0


def rock_mountain_car(observation: NDArray[np.float32]) -> int:
    """Push the way the car moves, but turn back early once a swing is high enough."""
    position, velocity = map(float, observation)
    return 2 if velocity > np.interp(position, _CAR_POSITIONS, _CAR_SWITCH_VELOCITIES) else 0


def land_lunar_lander(observation: NDArray[np.float32]) -> int:
    """Tilt towards the pad and sink more slowly near it, serving the larger error first."""
    idle, turn_left, main_engine, turn_right = range(4)
    x, y, x_speed, y_speed, angle, spin, left_contact, right_contact = map(float, observation)
    if left_contact or right_contact:
        return main_engine if y_speed < -0.14 else idle
    wanted_angle = min(max(0.62 * x + 0.9 * x_speed, -0.45), 0.45)
    wanted_y_speed = -0.22 - 0.53 * (y - 0.45 * abs(x))
    turn = wanted_angle - angle - 1.28 * spin
    if wanted_y_speed - y_speed > abs(turn):
        return main_engine
    if abs(turn) < 0.06:
        return idle
    return turn_left if turn > 0 else turn_right


def play_blackjack(observation: tuple[int, int, int]) -> int:
    """Hit (1) or stick (0) by basic strategy, which is optimal under the default rules."""
    total, dealer_card, usable_ace = observation
    if usable_ace:
        stick_from = 18 if 2 <= dealer_card <= 8 else 19
    elif 4 <= dealer_card <= 6:
        stick_from = 12
    else:
        stick_from = 13 if 2 <= dealer_card <= 3 else 17
    return int(total < stick_from)


_EXPERTS: dict[str, Callable[[Any], int]] = {
    "Acrobot-v1": swing_up_acrobot,
    "Blackjack-v1": play_blackjack,
    "CartPole-v0": balance_cartpole,
    "CartPole-v1": balance_cartpole,
    "LunarLander-v3": land_lunar_lander,
    "MountainCar-v0": rock_mountain_car,
}


def scripted_expert(env_id: str) -> Callable[[Any], int] | None:
    """Return the expert for a Gymnasium id with its default settings, or None if there is none."""
    return _EXPERTS.get(env_id)
