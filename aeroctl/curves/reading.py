"""Loads a curve from a table of points, an SVG drawing or a name, and places it."""

import os
from pathlib import Path

from aeroctl.curves.curve import Curve
from aeroctl.curves.flatness import check_flatness
from aeroctl.curves.named import NAMED_CURVES, named_curve
from aeroctl.curves.placement import Drawing, Placement
from aeroctl.curves.table import MAX_TABLE_BYTES, read_table
from aeroctl.errors import CurveError, Error
from aeroctl.files import PathLike, read_bytes, read_text
from aeroctl.files.kinds import refuse_other_kinds
from aeroctl.robots.description import Robot, load_robot
from aeroctl.robots.wind_allowance import wind_allowance

CURVE_SOURCES = (
    f"an SVG drawing, a CSV file of y, z or x, y, z, or one of {', '.join(NAMED_CURVES)}"
)


def read_curve(
    path: PathLike,
    placement: Placement | None = None,
    robot: Robot | PathLike | None = None,
    max_wind: float | None = None,
) -> Curve:
    """Reads a table of points or an SVG drawing, and returns the tip's path.

    Args:
        path: An `.svg` file, or a table in any other file.
        placement: Where the drawing goes. Without an origin or corners, a flat drawing lies in
            the plane x = 0 and is flown from -x.
        robot: Gives the standoff at which the tip flies in front of the placement's wall. It may
            be anything that `load_robot` takes.
        max_wind: As for `Tracker`. In less wind, the arm has more reach for an uneven wall.

    Raises:
        CurveError: If the file does not describe a curve, or cannot be placed this way.
        Error: If the file or the robot cannot be read.
    """
    refuse_other_kinds(path, (), "export the curve as SVG, or its points as CSV", CurveError)
    placement, robot = placement or Placement(), load_robot(robot)
    margin = wind_allowance(robot, max_wind, tip_speed=0).margin
    try:
        drawing = _read_drawing(path)
        check_flatness(drawing, placement, robot, margin)
        return placement.place(drawing, robot.tool.standoff)
    except CurveError as error:
        raise CurveError(f"{path}: {error}") from error


def load_placed_curve(
    source: PathLike,
    placement: Placement | None = None,
    robot: Robot | PathLike | None = None,
    max_wind: float | None = None,
) -> Curve:
    """Like `read_curve`, but `source` may also be a named curve. A file of that name comes first.

    Raises `Error` if `source` is neither a file nor a named curve.
    """
    if os.path.isfile(source):  # noqa: PTH113  (Path raises on a name that is too long)
        return read_curve(source, placement, robot, max_wind)
    if str(source) not in NAMED_CURVES:
        raise Error(f"there is no curve file {source}; give {CURVE_SOURCES}")
    drawing = Drawing(list(named_curve(str(source)).strokes), "wall")
    return (placement or Placement()).place(drawing, load_robot(robot).tool.standoff)


def _read_drawing(path: PathLike) -> Drawing:
    if Path(path).suffix.lower() != ".svg":
        return read_table(read_text(path, MAX_TABLE_BYTES))
    from aeroctl.curves.svg.reading import MAX_SVG_BYTES, read_svg  # slow to import

    return read_svg(read_bytes(path, MAX_SVG_BYTES))
