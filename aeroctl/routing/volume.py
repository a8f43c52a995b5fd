"""The room that a flight has: a floor, and perhaps a box that it must stay in."""

from dataclasses import dataclass
from math import inf

import numpy as np

from aeroctl import _core
from aeroctl.errors import RouteError
from aeroctl.geometry import Array
from aeroctl.robots.description import Robot
from aeroctl.routing.route import Route, place_in_words

GROUND_MARGIN = 0.3  # m under the feet

Triple = tuple[float, float, float]


@dataclass(frozen=True)
class Volume:
    """The least and the most x, y and z in the world frame, m. The least z is the floor."""

    low: Triple = (-inf, -inf, 0.0)
    high: Triple = (inf, inf, inf)

    def __post_init__(self) -> None:
        if (
            np.shape(self.low) != (3,)
            or np.shape(self.high) != (3,)
            or not np.less(self.low, self.high).all()
        ):
            raise RouteError(
                f"the volume runs from {self.low} to {self.high}; give each of x, y and z its "
                "least value, then a greater one"
            )

    def check(self, route: Route, robot: Robot) -> None:
        """Raises `RouteError` if any part of the vehicle may leave it, in wind or in a retreat."""
        low, high = envelope(route, robot)
        for beyond, limits, parts in (
            (self.low - low, self.low, low),
            (high - self.high, self.high, high),
        ):
            row, axis = np.unravel_index(beyond.argmax(), beyond.shape)
            excess, where = beyond[row, axis], place_in_words(route.tip[row])
            if excess > 0 and axis == 2 and parts is low:
                raise RouteError(
                    f"at {where}, the feet would not stay {GROUND_MARGIN} m above the floor at z "
                    f"= {limits[2]:g}; raise the curve by {np.ceil(excess * 100) / 100:.2f} m, or "
                    "say where the floor is"
                )
            if excess > 0:
                raise RouteError(
                    f"at {where}, the vehicle needs room up to {'xyz'[axis]} = "
                    f"{parts[row, axis]:.2f} m, past the flight volume's {limits[axis]:g}; move "
                    "the curve, or make it smaller"
                )


def envelope(route: Route, robot: Robot) -> tuple[Array, Array]:
    """For each row of the route, the least and the most x, y and z that the vehicle needs, m."""
    workspace, margin = _core.Workspace(robot), route.wind.margin
    cos, sin, zeros = np.cos(route.yaw), np.sin(route.yaw), np.zeros(len(route.yaw))
    # The world's x and y axes, in each row's body frame.
    world_axes = np.column_stack([cos, -sin, zeros]), np.column_stack([sin, cos, zeros])
    feet = zeros + GROUND_MARGIN + robot.base.foot_depth
    elbow = zeros + robot.arm.mount_height + robot.arm.upper.length
    below = np.column_stack([*(margin + workspace.rotor_extents(-a) for a in world_axes), feet])
    above = np.column_stack([*map(workspace.rotor_extents, world_axes), elbow]) + margin
    backed_off, drift = route.backed_off(), np.array([1, 1, 0]) * (route.wind.drift - margin)
    return (
        np.minimum(np.minimum(route.base, backed_off - drift) - below, route.tip),
        np.maximum(np.maximum(route.base, backed_off + drift) + above, route.tip),
    )
