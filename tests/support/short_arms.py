"""Robots with short arms, for flights in a stated wind."""

import re
from pathlib import Path

from flying import amended
from msgspec.structs import replace

import aeroctl

SMALL_FILE = Path(__file__).with_name("small.toml")
SMALL = aeroctl.load_robot(SMALL_FILE)


def with_links(robot, upper, fore):
    """The robot with links of these lengths, m. Each keeps its mass, spread in the same way."""
    for name, length in (("upper", upper), ("fore", fore)):
        link = getattr(robot.arm, name)
        share = length / link.length
        inertia = link.inertia_across * share**2
        link = replace(link, length=length, centre=link.centre * share, inertia_across=inertia)
        robot = amended(robot, f"arm.{name}", link)
    return robot


def refusal(curve, robot, **options):
    """The words with which this flight is refused, or None."""
    try:
        aeroctl.Tracker(curve, robot=robot, beam="nominal", **options)
    except aeroctl.RouteError as error:
        return str(error)
    return None


def links_in(words):
    return map(float, re.search(r"links of (\S+) and (\S+) m", words).groups())


def with_shortest_arm(robot, curve, **options):
    """The robot with the links that are offered when far shorter ones are refused."""
    stub = with_links(robot, robot.arm.upper.length / 3, robot.arm.fore.length / 3)
    return with_links(robot, *links_in(refusal(curve, stub, **options)))
