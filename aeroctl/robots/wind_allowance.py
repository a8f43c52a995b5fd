"""What a flight allows for wind: the room that the base needs, and the forces that it meets.

The constants come from simulated flights. docs/curves.md gives the method and the figures.
"""

import math
from dataclasses import dataclass
from numbers import Real

from aeroctl.errors import RouteError
from aeroctl.robots.description import Robot

ROTOR_GAP = 0.03  # m left between the rotors and the wall when wind takes its whole margin

_GRAVITY = 9.81  # m/s^2
_GUSTINESS = 2 / 7  # the gusts' standard deviation over the mean wind, as in the harsh condition
_PEAK_RATIO = 1 + 2 * _GUSTINESS  # a strong gust over the mean wind
_GUST_MOMENT = 0.04  # N m on the base for each m/s of gust
_MAX_LEAN = 0.26  # share of the weight that a strong gust may push with, as 11 m/s does an X500
_MOTION_SHARE = 0.4  # of the tip's speed, which changes the drag as a gust of that size would

# The base strays by the accelerations that disturb it, over the position loop's stiffness.
_POSE_WANDER = 0.015  # m by which the autopilot's own estimate strays, whatever its gains
_STILL_AIR = 0.1  # m/s^2, from the arm's motion and from draughts too weak for the wind gauge
_PER_SPEED = 1.0  # m/s^2 for each m/s of the tip, because the base overshoots at each turn
_PER_GUST = 1.3  # m/s^2 for each m/s^2 of the gusts' standard deviation
_MAX_STIFFNESS = 5.25  # 1/s^2; stiffer gains earn nothing, since the base must still lean

# Wind moves the base farther in a take-off, an escape or a landing than on the route, because the
# tracker is not there to lean it into the wind.
_STILL_DRIFT = 0.3  # m
_DRIFT_PER_MARGIN = 2  # m for each m of margin


@dataclass(frozen=True)
class WindAllowance:
    """The defaults are for a flight with no stated wind. They suit an X500 in 7 m/s."""

    speed: float | None = None  # m/s: the strongest mean wind, as stated
    margin: float = 0.25  # m that the base may be from its route, in any direction
    peak_force: float = 6.4  # N of drag in a strong gust
    # The wind gauge enforces these two, and only if a wind is stated.
    mean_force: float = math.inf  # N of drag in the mean wind
    gust_force: float = math.inf  # N: the standard deviation of that drag

    @property
    def drift(self) -> float:
        """How far the base may drift level in a take-off, an escape or a landing, m."""
        return _STILL_DRIFT + _DRIFT_PER_MARGIN * self.margin


def wind_allowance(robot: Robot, max_wind: float | None, tip_speed: float) -> WindAllowance:
    """The allowance for a mean wind of up to `max_wind`, with the tip at `tip_speed`, both m/s.

    Raises `RouteError` if `max_wind` is not a wind that the vehicle can hold.
    """
    if max_wind is None:
        return WindAllowance()
    most = strongest_wind(robot)
    if (
        isinstance(max_wind, bool)
        or not isinstance(max_wind, float | int | Real)
        or not max_wind >= 0
    ):
        raise RouteError(f"the max wind is {max_wind!r}; give 0 to {most:g} m/s, and 0 indoors")
    if max_wind > most:
        raise RouteError(
            f"the max wind is {max_wind} m/s, and robot {robot.name!r} can hold its place in "
            f"{most:g}; give that or less, and wait for such weather"
        )
    wind, gains = abs(float(max_wind)), robot.autopilot
    linear, quadratic = robot.base.drag
    gust, slope = _GUSTINESS * wind, linear + 2 * quadratic * wind
    tilt = gust * _GUST_MOMENT / _least_product(gains.attitude_gain[:2], gains.rate_gain[:2])
    buffeting = gust * slope / robot.mass + _GRAVITY * tilt
    stiffness = min(_least_product(gains.position_gain, gains.velocity_gain), _MAX_STIFFNESS)
    straying = (_STILL_AIR + _PER_SPEED * tip_speed + _PER_GUST * buffeting) / stiffness
    return WindAllowance(
        speed=wind,
        margin=round(_POSE_WANDER + straying, 3),
        peak_force=_drag(robot, _PEAK_RATIO * wind),
        mean_force=_drag(robot, wind + tip_speed),
        gust_force=slope * math.hypot(gust, _MOTION_SHARE * tip_speed),
    )


def strongest_wind(robot: Robot) -> float:
    """The strongest mean wind that may be stated for this robot, m/s, rounded down to a tenth."""
    linear, quadratic = robot.base.drag
    force = _MAX_LEAN * robot.mass * _GRAVITY
    peak = 2 * force / (linear + math.sqrt(linear**2 + 4 * quadratic * force))
    return math.floor(10 * peak / _PEAK_RATIO) / 10


def _drag(robot: Robot, airspeed: float) -> float:
    linear, quadratic = robot.base.drag
    return (linear + quadratic * airspeed) * airspeed


def _least_product(outer: tuple[float, ...], inner: tuple[float, ...]) -> float:
    """The stiffness of two loops in cascade, along their softest axis."""
    return min(a * b for a, b in zip(outer, inner, strict=True))
