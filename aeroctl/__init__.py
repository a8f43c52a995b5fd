"""Onboard autonomy for PX4 drones: keeps an arm's tip on a curve in wind, and plans searches."""

from aeroctl import search
from aeroctl.curve import Curve
from aeroctl.errors import CurveError, Error, LinkError, PolicyError, RouteError, SearchError
from aeroctl.messages import Command, Observation
from aeroctl.policy import Policy, load_policy
from aeroctl.robot import Robot, load_robot
from aeroctl.tracker import Tracker

__all__ = [
    "Command",
    "Curve",
    "CurveError",
    "Error",
    "LinkError",
    "Observation",
    "Policy",
    "PolicyError",
    "Robot",
    "RouteError",
    "SearchError",
    "Tracker",
    "load_policy",
    "load_robot",
    "search",
]
