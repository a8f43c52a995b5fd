"""Reads a curve from a table of points or an SVG drawing."""

from pathlib import Path

from aeroctl.curve import Curve
from aeroctl.curve_table import MAX_TABLE_BYTES, read_table
from aeroctl.drawing import Drawing, Placement
from aeroctl.errors import CurveError
from aeroctl.files import PathLike, read_bytes, read_text


def read_curve(path: PathLike, placement: Placement | None = None) -> Curve:
    """Unless it is placed elsewhere, a flat drawing lies on the wall x = 0, flown from -x."""
    try:
        return (placement or Placement()).place(_drawing(path))
    except CurveError as error:
        raise CurveError(f"{path}: {error}") from error


def _drawing(path: PathLike) -> Drawing:
    if Path(path).suffix.lower() != ".svg":
        return read_table(read_text(path, MAX_TABLE_BYTES))
    from aeroctl.svg_file import MAX_SVG_BYTES, read_svg  # its library is slow to import

    return read_svg(read_bytes(path, MAX_SVG_BYTES))
