"""Finds the source of motion capture that `--mocap` names."""

import pkgutil
from functools import partial

from msgspec.structs import replace

from aeroctl.errors import Error
from aeroctl.firmware_bridge.sensors.source import SourceClass
from aeroctl.firmware_bridge.transport import parse_address
from aeroctl.robots.description import Robot
from aeroctl.robots.mocap import SIMULATED_MOCAP

FORMS = "optitrack:HOST[:PORT], qualisys:HOST[:PORT], module:Class, or sim for the simulator's"
SIMULATOR = "sim"
NATNET_PORT = 1510  # Motive's command port
_QTM_PORT = 22223  # QTM's little-endian port
_OPTITRACK = "aeroctl.firmware_bridge.sensors.optitrack:OptiTrack"
# Each one's class and its default port.
_BUILT_IN = {
    "optitrack": (_OPTITRACK, NATNET_PORT),
    "qualisys": ("aeroctl.firmware_bridge.sensors.qualisys:Qualisys", _QTM_PORT),
    SIMULATOR: (_OPTITRACK, NATNET_PORT),
}


def is_simulators(name: str | SourceClass) -> bool:
    return isinstance(name, str) and name.partition(":")[0] == SIMULATOR


def with_simulated_mocap(robot: Robot) -> Robot:
    """Gives a robot without a [mocap] table the one by which the simulator streams it."""
    return replace(robot, mocap=robot.mocap or SIMULATED_MOCAP)


def find_source(name: str | SourceClass) -> SourceClass:
    """`name` has one of `FORMS`, or is the class itself. Nothing is opened yet."""
    if not isinstance(name, str):
        return _checked(name, name)
    scheme, _, place = name.partition(":")
    if not (place or scheme == SIMULATOR):
        raise Error(f"{name!r} is no source of motion capture; give {FORMS}")
    if scheme not in _BUILT_IN:
        try:
            return _checked(pkgutil.resolve_name(name), name)
        except (ImportError, AttributeError, ValueError) as error:
            raise Error(f"cannot load the source {name!r} ({error}); give {FORMS}") from error
    path, port = _BUILT_IN[scheme]
    try:
        client = pkgutil.resolve_name(path)
    except ModuleNotFoundError as error:
        raise Error(
            f"this needs {error.name}; install the mocap extra: pip install '.[mocap]'"
        ) from error
    has_port = ":" in place or place.isdecimal()
    return partial(client, address=parse_address(place if has_port else f"{place}:{port}"))


def _checked(source: SourceClass, name: object) -> SourceClass:
    if not (callable(source) and hasattr(source, "read") and hasattr(source, "close")):
        raise Error(f"the source {name!r} is no class with read and close; see aeroctl.MocapSource")
    return source
