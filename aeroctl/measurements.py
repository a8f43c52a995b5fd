"""Readings from sensors other than the servos and the autopilot's pose.

An `Observation` may carry any number of them. Give each reading once, in any order. Units are SI.
The world frame is right-handed with z up, and the body frame is forward, left, up. Each `time` is
when the reading was true, on the observation's clock.
"""

from dataclasses import dataclass

from numpy.typing import ArrayLike


@dataclass(slots=True)
class MarkerPose:
    """The base as motion capture sees it, before any filter."""

    time: float
    position: ArrayLike  # m, world frame
    attitude: ArrayLike  # quaternion (w, x, y, z), body to world


@dataclass(slots=True)
class TipPosition:
    """A marker on the tip, as motion capture sees it."""

    time: float
    position: ArrayLike  # m, world frame


@dataclass(slots=True)
class Imu:
    """An accelerometer and a gyroscope at the base's origin."""

    time: float
    specific_force: ArrayLike  # m/s^2, body frame; it reads (0, 0, 9.81) at rest
    body_rates: ArrayLike  # rad/s, body frame


Measurement = MarkerPose | TipPosition | Imu
