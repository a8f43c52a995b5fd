"""The robot file's [servos] table."""

from typing import Annotated

import msgspec

from aeroctl.files import Record
from aeroctl.robots.fields import Positives, Reals, Sign

ServoId = Annotated[int, msgspec.Meta(ge=0, le=252)]  # the Dynamixel protocol reserves the rest
PGain = Annotated[int, msgspec.Meta(ge=1, le=16383)]  # a Dynamixel's range, which is the widest
DGain = Annotated[int, msgspec.Meta(ge=0, le=16383)]


class Servos(Record, frozen=True):
    """How the real arm is wired. A joint's angle is direction x (servo angle - zero offset)."""

    # No key that could throw the arm about has a default value.
    port: str
    ids: tuple[ServoId, ServoId, ServoId]
    zero_offsets: Reals
    directions: tuple[Sign, Sign, Sign]
    torque_constants: Positives | None = None  # N m/A, for current control
    baud: Annotated[int, msgspec.Meta(ge=1_000_000, le=4_000_000)] = 1_000_000
    driver: str = "dynamixel"  # or "feetech", or a user's own driver as module:Class
    # For position control, the values of the servos' own registers.
    p_gains: tuple[PGain, PGain, PGain] | None = None
    d_gains: tuple[DGain, DGain, DGain] = (0, 0, 0)

    def __post_init__(self) -> None:
        if len(set(self.ids)) < len(self.ids):
            raise ValueError("ids must differ")
