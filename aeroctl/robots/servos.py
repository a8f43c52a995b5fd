"""The robot file's [servos] table."""

from typing import Annotated

import msgspec

from aeroctl.files import Record
from aeroctl.robots.fields import Positives, Reals, Sign

ServoId = Annotated[int, msgspec.Meta(ge=0, le=252)]  # the Dynamixel protocol reserves the rest


class Servos(Record, frozen=True):
    """How the real arm is wired. A joint's angle is direction x (servo angle - zero offset)."""

    # Only the last two have defaults, because a wrong guess at any other would throw the arm about.
    port: str
    ids: tuple[ServoId, ServoId, ServoId]
    zero_offsets: Reals
    directions: tuple[Sign, Sign, Sign]
    torque_constants: Positives  # N m/A
    baud: Annotated[int, msgspec.Meta(ge=1_000_000, le=4_000_000)] = 1_000_000
    driver: str = "dynamixel"  # or a user's own driver, as module:Class

    def __post_init__(self) -> None:
        if len(set(self.ids)) < len(self.ids):
            raise ValueError("ids must differ")
