"""The interfaces of the clock, the vehicle and the arm. The loop cannot tell if they are simulated.

Units are SI, the world frame is right-handed with z up, and all times are on the one `Clock`.
"""

from dataclasses import dataclass, field
from math import inf, nan
from typing import Literal, Protocol

from aeroctl.measurements import Measurement
from aeroctl.messages import ArmCommand, Joints, Pose, Setpoint
from aeroctl.robots.description import Tool

__all__ = [
    "OFFBOARD_TIMEOUT",
    "SERVO_WATCHDOG",
    "Action",
    "Arm",
    "ArmCommand",
    "Clock",
    "Finding",
    "Joints",
    "MotionCapture",
    "Status",
    "Vehicle",
]

Action = Literal["offboard", "arm", "land"]

SERVO_WATCHDOG = 0.2  # s without a message, after which current-controlled servos drop their torque
OFFBOARD_TIMEOUT = 0.5  # s without a setpoint, after which the autopilot leaves Offboard mode


class Clock(Protocol):
    def now(self) -> float:
        """Seconds on a monotonic scale."""

    def sleep_until(self, time: float, /) -> None: ...


@dataclass(frozen=True, slots=True)
class Finding:
    """The result of one pre-flight check."""

    name: str
    passed: bool
    detail: str  # what was found and, if the check failed, what to do about it

    @staticmethod
    def of(name: str, passed: bool, found: str, remedy: str) -> "Finding":
        return Finding(name, passed, found if passed else f"{found}; {remedy}")


@dataclass(slots=True)
class Status:
    """What the autopilot last reported."""

    heard_at: float = -inf  # when its last message of any kind arrived
    pose: Pose | None = None
    pose_heard_at: float = -inf  # when that pose arrived
    position_sigma: float = nan  # m, its standard deviation along the worst axis; NaN if not given
    position_aided: bool = True  # whether the estimator has a source of position
    position_innovation: float = 0.0  # how far that source is from the estimate; 1 is its gate
    mode: str = "unknown"  # such as "Offboard" or "Land"
    failsafe: bool = False  # whether the autopilot chose that mode itself
    armed: bool = False
    killed: bool = False  # whether the kill switch is on, or the flight has been terminated
    can_arm: bool = False  # in its present mode
    in_air: bool = False
    battery: float | None = None  # the share that is left
    resets: int = 0  # how often its pose has jumped
    reset_turn: float = 0.0  # rad of heading, summed over those jumps
    reset_shift: float = 0.0  # m of position, summed over those jumps
    notices: list[str] = field(default_factory=list)  # warnings in words; the reader empties it


class MotionCapture(Protocol):
    """The markers and the IMU. While it is open, the autopilot's position depends on us."""

    def poll(self) -> None:
        """Collects what has arrived. The vehicle's `poll` calls it."""

    def take(self) -> list[Measurement]:
        """The readings since the last call."""

    def base_problem(self) -> str | None:
        """Why there has been no pose of the base lately, if so."""

    def notices(self) -> list[str]:
        """Words on each marker that has been lost or found since the last call."""


class Vehicle(Protocol):
    """The autopilot. No method blocks."""

    status: Status
    mocap: MotionCapture | None

    def poll(self) -> None:
        """Updates `status` from the messages that have arrived, and keeps the link alive."""

    def send(self, setpoint: Setpoint) -> None: ...

    def switch_tool(self, tool: Tool, on: bool) -> None:
        """Keeps the tool's output on or off. Call it in every tick."""

    def use_position_source(self, on: bool) -> bool:
        """Has the estimator use or ignore its source of position.

        Once used, call it in every tick. Returns whether the autopilot has confirmed that.
        """

    def request(self, action: Action | None) -> None:
        """Repeats this request until it is answered. It replaces the last one; None cancels."""

    def refusal(self) -> str | None:
        """Why the last request failed, once that is known. Only `status` shows success."""


class Arm(Protocol):
    """A driver for the three servos. It is made as `Class(robot, clock)` and must not move then.

    A driver may have `write(torque)` in place of `send`. It is then given `command.torque`.

    For a robot with a [position_loop], `send` is required and sends `command.angles`. While those
    are None, the servos keep their goals. Such servos have no watchdog, and hold their last goal.
    """

    def inspect(self) -> list[Finding]:
        """Prepares the servos with their torque off, and verifies their settings."""

    def enable(self) -> None:
        """Turns the torque on, at zero. A position servo's goal must first be where it is."""

    def send(self, command: ArmCommand) -> None:
        """Makes the servos act on this command at once."""

    def read(self) -> Joints:
        """Must return within about a third of a period, and must not raise."""

    def disable(self) -> None:
        """Turns the torque off. It raises if a position servo does not confirm that."""

    def close(self) -> None:
        """Frees the port and leaves the torque as it is."""
