"""Finds whether each joint turns the way that its encoder says, before anything is fitted."""

import itertools

import numpy as np

from aeroctl import _core
from aeroctl.geometry import Array
from aeroctl.identification.calibration.sightings import Sightings
from aeroctl.identification.recording import Recording, interpolated
from aeroctl.robots.description import Robot

_SAMPLES = 400  # sightings that are enough to compare
_HEADINGS = 72  # that are tried for a base whose pose is unknown
_MIN_TRAVEL = 0.03  # rad, the median distance from its middle that a joint needs to show its sense
_CLEAR_RATIO = 2.5  # by which one direction must agree better than the other


def find_directions(robot: Robot, recording: Recording, sightings: Sightings) -> Array:
    """Returns 1 for a joint that is right, -1 if it is reversed, and 0 if the log does not show."""
    few, workspace = sightings.thinned(_SAMPLES), _core.Workspace(robot)
    read = _angles_at(recording, few)
    seen = np.array([workspace.joints_for(tip) for tip in few.in_body()])
    alike, opposed = (_scatter(seen - sign * read) for sign in (1, -1))
    signs = 1.0 * (_CLEAR_RATIO * alike < opposed) - (_CLEAR_RATIO * opposed < alike)
    shown: Array = signs * (_scatter(read) > _MIN_TRAVEL)
    return shown


def locate_base(robot: Robot, recording: Recording, sightings: Sightings) -> Sightings:
    """Returns the sightings with a rough pose for a base that was not seen, but stood level."""
    few, workspace = sightings.thinned(_SAMPLES), _core.Workspace(robot)
    read = _angles_at(recording, few)

    def places(heading: float, yaw_sign: int) -> Array:
        """Where the base must have been at each sighting."""
        return few.tips - workspace.tips(read * (yaw_sign, 1, 1) + (heading, 0, 0))

    guesses = itertools.product(np.linspace(-np.pi, np.pi, _HEADINGS, endpoint=False), (1, -1))
    best = min(guesses, key=lambda guess: float(_scatter(places(*guess)).sum()))
    return sightings.standing_at(np.median(places(*best), axis=0), best[0])


def _angles_at(recording: Recording, sightings: Sightings) -> Array:
    return interpolated(sightings.stamps, recording.times, recording.joints)


def _scatter(rows: Array) -> Array:
    """Returns each column's median absolute deviation, which a swapped marker hardly changes."""
    deviation: Array = np.median(np.abs(rows - np.median(rows, axis=0)), axis=0)
    return deviation
