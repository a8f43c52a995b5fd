"""Between aeroctl's frames and PX4's.

aeroctl's world is north, west, up at PX4's local origin, and its body is forward, left, up. PX4's
are north, east, down and forward, right, down. Both differ by half a turn about x, so each function
is its own inverse.
"""

import numpy as np
from numpy.typing import ArrayLike

from aeroctl.arrays import Array

_VECTOR = np.array([1.0, -1.0, -1.0])
_QUATERNION = np.array([1.0, 1.0, -1.0, -1.0])


def flip(vector: ArrayLike) -> Array:
    flipped: Array = _VECTOR * np.asarray(vector, float)
    return flipped


def flip_attitude(quaternion: ArrayLike) -> Array:
    flipped: Array = _QUATERNION * np.asarray(quaternion, float)
    return flipped


def rotate(quaternion: Array, vector: Array) -> Array:
    """Body to world, by a unit (w, x, y, z)."""
    axis = quaternion[1:]
    turned: Array = vector + 2 * np.cross(axis, np.cross(axis, vector) + quaternion[0] * vector)
    return turned
