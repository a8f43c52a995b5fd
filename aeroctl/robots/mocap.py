"""The robot file's [mocap] table."""

from typing import Annotated, Literal

import msgspec
import numpy as np

from aeroctl.files import Real, Record
from aeroctl.geometry import Array

Axis = Literal["x", "y", "z", "-x", "-y", "-z"]
Axes = tuple[Axis, Axis, Axis]
Name = Annotated[str, msgspec.Meta(min_length=1)]
Offset = Annotated[float, msgspec.Meta(ge=-1, le=1)]  # m; more is probably in mm

METRES = {"m": 1.0, "mm": 0.001}  # in each unit


class Mocap(Record, frozen=True):
    """How a motion capture system sees the vehicle. `reference.toml` explains each field."""

    # The axes and the unit have no defaults, because a wrong guess would crash the vehicle.
    body: Name
    axes: Axes
    units: Literal["m", "mm"]
    tip: Name | None = None
    body_axes: Axes | None = None
    body_offset: tuple[Offset, Offset, Offset] = (0.0, 0.0, 0.0)
    floor: Real = 0.0

    def __post_init__(self) -> None:
        for key, axes in (("axes", self.axes), ("body_axes", self.body_axes)):
            if axes and np.linalg.det(axes_matrix(axes)) < 0.5:
                raise ValueError(
                    f"{key} must name three different axes that make a right-handed frame, such "
                    'as ["x", "-z", "y"] where y is up'
                )
        if self.tip == self.body:
            raise ValueError("tip and body must differ")


def axes_matrix(axes: Axes) -> Array:
    """Takes a vector in the stream's axes to its components along these three."""
    rows = [np.eye(3)["xyz".index(axis[-1])] * (-1 if axis[0] == "-" else 1) for axis in axes]
    return np.array(rows)


# What the simulator streams for a robot without the table. It is y up, as Motive is by default.
SIMULATED_MOCAP = Mocap(body="base", axes=("x", "-z", "y"), units="m", tip="tip")
