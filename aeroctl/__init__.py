"""Onboard autonomy for PX4 drones: keeps an arm's tip on a curve in wind, and plans searches."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from aeroctl.errors import CurveError, Error, LinkError, PolicyError, RouteError, SearchError

if TYPE_CHECKING:
    from aeroctl import search
    from aeroctl.curves.curve import Curve
    from aeroctl.curves.placement import Placement
    from aeroctl.curves.reading import read_curve
    from aeroctl.firmware_bridge.sensors.source import MocapFrame, MocapSource
    from aeroctl.messages import Command, Observation
    from aeroctl.policy import Policy, load_policy
    from aeroctl.robots.description import Robot, load_robot
    from aeroctl.routing.volume import Volume
    from aeroctl.runtime.flying import fly, run_bench
    from aeroctl.runtime.result import FlightResult
    from aeroctl.runtime.simulation import Simulation
    from aeroctl.tracker import Tracker

__all__ = [
    "Command",
    "Curve",
    "CurveError",
    "Error",
    "FlightResult",
    "LinkError",
    "MocapFrame",
    "MocapSource",
    "Observation",
    "Placement",
    "Policy",
    "PolicyError",
    "Robot",
    "RouteError",
    "SearchError",
    "Simulation",
    "Tracker",
    "Volume",
    "fly",
    "load_policy",
    "load_robot",
    "read_curve",
    "run_bench",
    "search",
]
_HOMES = {
    "Command": "messages",
    "Curve": "curves.curve",
    "FlightResult": "runtime.result",
    "MocapFrame": "firmware_bridge.sensors.source",
    "MocapSource": "firmware_bridge.sensors.source",
    "Observation": "messages",
    "Placement": "curves.placement",
    "Policy": "policy",
    "Robot": "robots.description",
    "Simulation": "runtime.simulation",
    "Tracker": "tracker",
    "Volume": "routing.volume",
    "fly": "runtime.flying",
    "load_policy": "policy",
    "load_robot": "robots.description",
    "read_curve": "curves.reading",
    "run_bench": "runtime.flying",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the command's help need not wait for NumPy."""
    if name == "search":
        return import_module("aeroctl.search")
    if name not in _HOMES:
        raise AttributeError(f"module 'aeroctl' has no attribute {name!r}")
    return globals().setdefault(name, getattr(import_module(f"aeroctl.{_HOMES[name]}"), name))


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
