"""The robot file's [position_loop] table, which a robot has if its servos take goal angles."""

from aeroctl.files import Record
from aeroctl.robots.fields import Positives


class PositionLoop(Record, frozen=True):
    """The servos' own control loop."""

    gain: Positives  # N m at rest, for each rad between the goal and the angle
