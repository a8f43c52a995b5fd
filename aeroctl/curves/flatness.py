"""Refuses world points that lie too far off a plane for the arm, whatever the speed."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from aeroctl import _core
from aeroctl.curves.curve import MAX_COORDINATE, MAX_WALL_LEAN, wall_normal
from aeroctl.curves.placement import Drawing, Placement, wall_direction
from aeroctl.errors import CurveError
from aeroctl.geometry import Array, arc_lengths
from aeroctl.robots.description import Robot
from aeroctl.robots.wind_allowance import ROTOR_GAP

_WINDOW = 0.5  # m along the path, within which the rotors must clear the wall's nearest part
_SPACING = 0.01  # m between the samples of the wall's depth
_MAX_LENGTH = 5400.0  # m; no route is longer, so the rest is not sampled


def check_flatness(drawing: Drawing, placement: Placement, robot: Robot, margin: float) -> None:
    """Raises `CurveError` if the wall's depth changes by more than the arm has reach to spare.

    Wind may move the base `margin` m either way, which takes twice that from the reach.
    """
    points = np.concatenate(drawing.strokes) * (placement.scale or 1)
    if drawing.frame != "world" or not (np.abs(points) < MAX_COORDINATE).all():
        return
    workspace = _core.Workspace(robot)
    rotors = workspace.rotor_extent(np.array([1.0, 0.0, 0.0]))
    spare = workspace.reach + robot.tool.standoff - rotors - (2 * margin + ROTOR_GAP)
    # A wrong heading or a lean is another fault, so the plane that suits the points best counts.
    normals = [wall_normal(placement.heading or 0), *_fitted_normals(points)]
    relief = min(_relief(points, normal) for normal in normals)
    if 0 < spare < relief:
        raise CurveError(
            f"its points do not lie on one plane: their depth changes by {relief * 1e3:.0f} mm "
            f"within {_WINDOW} m, more than the arm of robot {robot.name!r} can follow; project "
            "them onto the wall's plane, or split a curved wall into nearly flat parts"
        )


def _fitted_normals(points: Array) -> list[Array]:
    """Returns the normals of the upright plane and of the leaning plane that fit the points."""
    along = wall_direction(points)
    level = wall_normal(0) if along is None else np.array([-along[1], along[0], 0.0])
    centred = points - points.mean(axis=0)
    slope = np.linalg.lstsq(centred[:, 2:], centred @ level, rcond=None)[0][0]
    lean = np.clip(np.arctan(slope), -MAX_WALL_LEAN, MAX_WALL_LEAN)
    return [level, np.cos(lean) * level - np.array([0, 0, np.sin(lean)])]


def _relief(points: Array, normal: Array) -> float:
    """Returns the greatest change of depth within one window, m."""
    along = arc_lengths(points)
    samples = np.arange(0, min(along[-1], _MAX_LENGTH) + _SPACING, _SPACING)
    depths = np.interp(samples, along, points @ normal)
    windows = sliding_window_view(depths, min(len(depths), round(_WINDOW / _SPACING)))
    return float(np.ptp(windows, axis=1).max())
