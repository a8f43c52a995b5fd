"""The robot file's [mocap] table."""

from aeroctl.files import Record


class Mocap(Record, frozen=True):
    """How a motion capture system sees the vehicle."""

    body: str  # the name of the base's rigid body
