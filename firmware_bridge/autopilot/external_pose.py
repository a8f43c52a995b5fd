"""Sends motion capture to PX4's estimator, and makes PX4 believe its time stamps."""

import contextlib
import math
from collections.abc import Iterator

from aeroctl.firmware_bridge.autopilot.px4 import Px4
from aeroctl.firmware_bridge.frames import flip, flip_attitude
from aeroctl.firmware_bridge.link import MavlinkChannel, Message, mavlink
from aeroctl.measurements import MarkerPose

# These must be zero, or the delay and the offset would be corrected twice.
FORWARDED_POSE_PARAMETERS = ("EKF2_EV_DELAY", "EKF2_EV_POS_X", "EKF2_EV_POS_Y", "EKF2_EV_POS_Z")
_INTERVAL = 0.02  # s between poses; at 50 Hz they take an eighth of a serial link
_EARLY = 0.004  # s by which a pose may come before it is due
_UNKNOWN = [math.nan] * 21  # a covariance, for which EKF2 then takes its parameters
_QUALITY = 100  # per cent
_FAST_RATE = 200  # Hz of PX4's TIMESYNC requests, until it has had enough answers
_ANSWERS_TO_FORGET = 25  # PX4 drops another program's clock after 11 answers that disagree
_ANSWERS_TO_TRUST = 600  # it stamps a pose on arrival until it has had 500 within 10 ms
_ANSWERS_TIMEOUT = 8.0  # s


class PoseForwarder:
    """It is a MAVLink component of its own, so another process can use it beside the loop."""

    def __init__(self, px4: Px4, delay: float) -> None:
        """`delay` is the seconds by which a pose is older than its stamp."""
        assert px4.target is not None
        component = mavlink.MAV_COMP_ID_VISUAL_INERTIAL_ODOMETRY
        self._link = MavlinkChannel(px4.link.transport, px4.target[0], component)
        self._link.peer, self._delay, self._due = px4.link.peer, delay, -math.inf

    def send(self, pose: MarkerPose) -> None:
        if pose.time < self._due - _EARLY:
            return
        self._due = max(self._due, pose.time - _EARLY) + _INTERVAL
        self._link.out.odometry_send(
            round((pose.time - self._delay) * 1e6),
            mavlink.MAV_FRAME_LOCAL_NED,
            mavlink.MAV_FRAME_BODY_FRD,
            *flip(pose.position),
            flip_attitude(pose.attitude).tolist(),
            *[math.nan] * 6,
            _UNKNOWN,
            _UNKNOWN,
            0,
            mavlink.MAV_ESTIMATOR_TYPE_VISION,  # PX4 silently ignores MOCAP
            _QUALITY,
        )


class TimeServer:
    """Answers PX4's TIMESYNC requests, from which it learns our clock."""

    def __init__(self, px4: Px4) -> None:
        self._px4, self._answers = px4, 0
        px4.listeners.append(self._answer)

    @contextlib.contextmanager
    def synchronising(self) -> Iterator[None]:
        """Poses may be sent from its start, and PX4 uses their stamps by its end.

        A pose that was read by another program's clock could lie in the future, and EKF2 would then
        refuse every later one. At PX4's own rate of requests, all this would take a minute.
        """
        self._set_interval(1e6 / _FAST_RATE)
        try:
            self._px4.wait_for(lambda: self._answers >= _ANSWERS_TO_FORGET, _ANSWERS_TIMEOUT)
            yield
            self._px4.wait_for(lambda: self._answers >= _ANSWERS_TO_TRUST, _ANSWERS_TIMEOUT)
        finally:
            self._set_interval(0)  # which restores the default

    def _set_interval(self, microseconds: float) -> None:
        self._px4.command(
            mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, mavlink.MAVLINK_MSG_ID_TIMESYNC, microseconds
        )

    def _answer(self, message: Message) -> None:
        if message.get_type() == "TIMESYNC" and not message.tc1:
            self._answers += 1
            self._px4.link.out.timesync_send(round(self._px4.clock.now() * 1e9), message.ts1)
