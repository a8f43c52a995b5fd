"""Onboard autonomy for PX4 drones: keeps an arm's tip on a curve in wind, and plans searches."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from aeroctl.errors import CurveError, Error, LinkError, PolicyError, RouteError, SearchError

if TYPE_CHECKING:
    from aeroctl import search
    from aeroctl.curve import Curve
    from aeroctl.curve_file import read_curve
    from aeroctl.drawing import Placement
    from aeroctl.messages import Command, Observation
    from aeroctl.policy import Policy, load_policy
    from aeroctl.robot import Robot, load_robot
    from aeroctl.tracker import Tracker
    from aeroctl.volume import Volume

__all__ = [
    "Command",
    "Curve",
    "CurveError",
    "Error",
    "LinkError",
    "Observation",
    "Placement",
    "Policy",
    "PolicyError",
    "Robot",
    "RouteError",
    "SearchError",
    "Tracker",
    "Volume",
    "load_policy",
    "load_robot",
    "read_curve",
    "search",
]
_MODULES = ("messages", "curve", "robot", "policy", "tracker", "volume", "drawing", "curve_file")


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the command's help need not wait for NumPy."""
    if name == "search":
        return import_module("aeroctl.search")
    for module in _MODULES if name in __all__ else ():
        if found := getattr(import_module(f"aeroctl.{module}"), name, None):
            return globals().setdefault(name, found)
    raise AttributeError(f"module 'aeroctl' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
