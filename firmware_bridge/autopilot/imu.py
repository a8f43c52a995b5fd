"""PX4's IMU, as `Imu` measurements.

HIGHRES_IMU holds the mean over the IMU's last period, less the bias that EKF2 has learned. Its
stamp is the end of that period.
"""

import math
from collections.abc import Callable

from aeroctl.firmware_bridge.autopilot.px4 import Px4
from aeroctl.firmware_bridge.frames import flip
from aeroctl.firmware_bridge.link import Message, mavlink
from aeroctl.measurements import Imu

IMU_RATE = 100  # Hz
HALF_PERIOD = 0.002  # s; IMU_INTEG_RATE is 200 Hz on most boards, and 250 in SITL
_RESTART = 2.0  # s; a stamp that goes back by more than this means that PX4 has restarted


class ImuStream:
    """Asks for the stream, and gives `receive` each new reading."""

    def __init__(self, px4: Px4, receive: Callable[[Imu], None]) -> None:
        self._sync, self._receive, self._stamp = px4.sync, receive, -math.inf
        px4.listeners.append(self._handle)
        px4.command(
            mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, mavlink.MAVLINK_MSG_ID_HIGHRES_IMU, 1e6 / IMU_RATE
        )

    def _handle(self, message: Message) -> None:
        if message.get_type() != "HIGHRES_IMU" or self._sync.offset is None:
            return
        stamp = message.time_usec / 1e6
        if self._stamp - _RESTART < stamp <= self._stamp:
            return
        self._stamp = stamp
        force = flip((message.xacc, message.yacc, message.zacc))
        rates = flip((message.xgyro, message.ygyro, message.zgyro))
        self._receive(Imu(stamp + self._sync.offset - HALF_PERIOD, force, rates))
