"""Converts a stream's axes and unit to aeroctl's, by the robot file's [mocap] table."""

import numpy as np

from aeroctl.geometry import Array, rotate
from aeroctl.robots.mocap import METRES, Mocap, axes_matrix


def quaternion_of(rotation: Array) -> Array:
    """The unit (w, x, y, z) of a rotation matrix, or NaN."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rotation.tolist()
    # Each row is a multiple of the quaternion, and the longest is the most precise.
    rows = np.array(
        [
            [1 + xx + yy + zz, zy - yz, xz - zx, yx - xy],
            [zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx],
            [xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy],
            [yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz],
        ]
    )
    best = rows[rows.diagonal().argmax()]
    unit: Array = best / np.linalg.norm(best)
    return unit


def _product(first: Array, second: Array) -> Array:
    w, u, v = first[0] * second[0] - first[1:] @ second[1:], first[1:], second[1:]
    return np.array([w, *(first[0] * v + second[0] * u + np.cross(u, v))])


class StreamAxes:
    def __init__(self, table: Mocap) -> None:
        world, body = axes_matrix(table.axes), axes_matrix(table.body_axes or table.axes)
        self._points = METRES[table.units] * world
        before, after = quaternion_of(world), quaternion_of(body.T)
        self._attitudes = np.array([_product(_product(before, q), after) for q in np.eye(4)]).T
        self._offset = np.array(table.body_offset) if any(table.body_offset) else None

    def point(self, point: Array) -> Array:
        """In m in the world frame."""
        return self._points @ point

    def pose(self, position: Array, attitude: Array) -> tuple[Array, Array]:
        """The position of the base's origin, and its attitude, from those of the rigid body."""
        position, attitude = self.point(position), self._attitudes @ attitude
        attitude /= np.linalg.norm(attitude)
        if self._offset is not None:
            position -= rotate(attitude, self._offset)
        return position, attitude
