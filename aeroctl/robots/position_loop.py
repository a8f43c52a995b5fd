"""The robot file's [position_loop] table, which a robot has if its servos take goal angles."""

from typing import Annotated

import msgspec

from aeroctl.files import NonNegative, Record
from aeroctl.robots.fields import Positives


class PositionLoop(Record, frozen=True):
    """The servos' own control loop, which drives a DC motor in proportion to the angle's error."""

    gain: Positives  # N m at rest, for each rad between the goal and the angle
    damping: Positives  # N m that the back-EMF takes away, for each rad/s
    delay: NonNegative = 0.0  # s from a goal's arrival until the loop acts on it
    dead_zone: Annotated[int, msgspec.Meta(ge=0, le=32)] = 0  # encoder steps of error it ignores
