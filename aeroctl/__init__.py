"""Onboard autonomy for PX4 drones: keeps the tip of an overhead arm on a curve in wind."""

from aeroctl.curve import Curve
from aeroctl.errors import CurveError, Error, LinkError, PolicyError, RouteError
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
    "Tracker",
    "load_policy",
    "load_robot",
]
