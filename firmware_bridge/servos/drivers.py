"""Opens the servo driver that a robot file names."""

import pkgutil
from typing import Any

from aeroctl.errors import Error
from aeroctl.flight.protocols import Arm, Clock
from aeroctl.messages import ArmCommand
from aeroctl.robots.description import Robot
from aeroctl.robots.position_loop import PositionLoop
from aeroctl.robots.servos import Servos

# Each maker's class for current control, if it has one, and for position control.
BUILT_IN_DRIVERS = {
    "dynamixel": ("DynamixelArm", "DynamixelPositionArm"),
    "feetech": (None, "FeetechArm"),
}
_FEETECH_BAUD = 1_000_000  # its highest
_FEETECH_MAX_GAIN = 254
_METHODS = [name for name in vars(Arm) if not name.startswith("_")]


class _TorqueDriver:
    """Makes an `Arm` of a driver that has `write(torque)`."""

    def __init__(self, driver: Any) -> None:
        self._driver = driver

    def send(self, command: ArmCommand) -> None:
        self._driver.write(command.torque)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._driver, name)


def open_arm(robot: Robot, clock: Clock) -> Arm:
    if robot.servos is None:
        raise Error(f"robot {robot.name!r} has no [servos] table; give --robot a file that has one")
    name, by_position = robot.servos.driver, robot.position_loop is not None
    path = _built_in(robot.servos, robot.position_loop) if name in BUILT_IN_DRIVERS else name
    try:
        driver = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        built_in = ", ".join(f'"{each}"' for each in BUILT_IN_DRIVERS)
        raise Error(
            f"cannot load servos.driver {name!r} ({error}); give {built_in} or module:Class"
        ) from error
    if by_position and hasattr(driver, "write") and not hasattr(driver, "send"):
        raise Error(
            f"servos.driver {name!r} takes only torques, and the robot file has a [position_loop]; "
            "give it send(command), which sends command.angles"
        )
    takes_torque = hasattr(driver, "write") and not by_position
    needed = [method for method in _METHODS if not (takes_torque and method == "send")]
    if missing := [method for method in needed if not hasattr(driver, method)]:
        raise Error(
            f"servos.driver {name!r} lacks {', '.join(missing)}; see aeroctl.flight.protocols.Arm"
        )
    arm: Arm = driver(robot, clock)
    return _TorqueDriver(arm) if takes_torque else arm


def _built_in(servos: Servos, loop: PositionLoop | None) -> str:
    """The driver's module:Class. Raises `Error` if the [servos] table does not suit it."""
    name, by_position = servos.driver, loop is not None
    kind = BUILT_IN_DRIVERS[name][by_position]
    if kind is None:
        raise Error(
            f"{name} servos take only goal angles, and the robot file has no [position_loop]; "
            "start from aeroctl init --like hobby"
        )
    if by_position and servos.p_gains is None:
        raise Error("[servos] lacks p_gains; give the P registers that [position_loop] describes")
    if not by_position and servos.torque_constants is None:
        raise Error("[servos] lacks torque_constants; give them, or a [position_loop] table")
    if name == "dynamixel" and loop and loop.dead_zone:
        raise Error("a Dynamixel X has no dead zone; set position_loop.dead_zone to 0")
    if name == "feetech" and servos.baud != _FEETECH_BAUD:
        raise Error(f"feetech servos cannot run at {servos.baud} baud; leave out servos.baud")
    if name == "feetech" and max(*servos.d_gains, *servos.p_gains or ()) > _FEETECH_MAX_GAIN:
        raise Error(
            f"a feetech servo's gains are at most {_FEETECH_MAX_GAIN}; correct p_gains and d_gains"
        )
    return f"{__package__}.{name}:{kind}"
