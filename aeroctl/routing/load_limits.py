"""Whether the servos and the autopilot can bear the arm and its tool at work.

`joints` are the angles of the arm's working pose, rad.
"""

import numpy as np

from aeroctl import _core
from aeroctl.errors import RouteError
from aeroctl.geometry import Array
from aeroctl.robots.description import JOINT_NAMES, Robot
from aeroctl.robots.wind_allowance import WindAllowance

# The sag is the tilt that the arm's weight would give the vehicle if the attitude loop had no
# integrator. As the base sways under a tip that stays in place, that weight shifts, and with too
# much sag it rocks the vehicle into the wall. In simulated harsh wind, strikes become common at
# 0.17 rad.
MAX_SAG = 0.16  # rad
MAX_HOLDING = 0.7  # share of a servo's limit that may go to holding the arm still
_GRAVITY = 9.81  # m/s^2


def check_load(joints: Array, robot: Robot) -> None:
    """Raises `RouteError` if the stowed arm is in a rotor, or the arm is too heavy to work."""
    workspace, gains = _core.Workspace(robot), robot.autopilot
    if workspace.rotor_gap(robot.arm.stow) < 0:
        raise RouteError(
            f"stowed, the arm of robot {robot.name!r} is in a rotor; check its stow and tool.offset"
        )
    holding = _holding_torque(joints, robot)
    # Friction that grows with the load takes its share of the load and of the motor's torque.
    friction = np.array(robot.arm.load_friction)
    shares = holding * (1 + friction) / (1 - friction) / robot.arm.max_torque
    if shares.max() > MAX_HOLDING:
        raise RouteError(
            f"the {JOINT_NAMES[shares.argmax()]} of robot {robot.name!r} needs {shares.max():.0%} "
            f"of its max_torque just to bear the arm, over the limit of {MAX_HOLDING:.0%}; "
            "lighten the tool"
        )
    least_gain = holding[1] / MAX_SAG / min(gains.attitude_gain[:2])
    if min(gains.rate_gain[:2]) < least_gain:
        raise RouteError(
            f"the arm and tool of robot {robot.name!r} weigh on it with {holding[1]:.2f} N m, "
            "which would rock it into the wall; lighten the tool, or tune PX4 to a roll and "
            f"pitch rate_gain of {np.ceil(100 * least_gain) / 100} or more"
        )


def check_yaw(joints: Array, robot: Robot, wind: WindAllowance) -> None:
    """Raises `RouteError` if a gust of the stated wind would turn the vehicle off the wall."""
    needed, available = needed_yaw_moment(joints, robot, wind), available_yaw_moment(robot)
    if wind.speed is not None and needed > available:
        raise RouteError(
            f"in a wind of {wind.speed:g} m/s, robot {robot.name!r} needs a yaw moment of "
            f"{needed:.3f} N m to hold its arm, and has {available:.3f}; lighten the tool"
        )


def needed_yaw_moment(joints: Array, robot: Robot, wind: WindAllowance) -> float:
    """The yaw moment, in N m, that holds the working arm in a gust along the wall.

    The vehicle leans into the gust, which turns part of the arm's weight about its yaw axis.
    """
    lean = wind.peak_force / (robot.mass * _GRAVITY)
    return float(lean * _holding_torque(joints, robot)[1])


def available_yaw_moment(robot: Robot) -> float:
    """The robot file's limit, or less if its rotors cannot give that in a hover, N m."""
    rotors, count = robot.rotors, len(robot.rotors.positions)
    hover = robot.mass * _GRAVITY / count
    spare = min(rotors.max_thrust - hover, hover - rotors.min_thrust)
    return min(robot.autopilot.max_yaw_moment, count * spare * rotors.moment_per_thrust)


def _holding_torque(joints: Array, robot: Robot) -> Array:
    """The size of each joint's torque in the working pose, N m."""
    dynamics = _core.Dynamics(robot, joints, np.zeros(3), np.zeros(3), 0)
    torque: Array = np.abs(dynamics.holding_torque)
    return torque
