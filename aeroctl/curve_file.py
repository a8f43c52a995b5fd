"""Reads a curve from a table of points: CSV, TSV or columns set apart by spaces."""

import csv
import re
from array import array

import numpy as np

from aeroctl.arrays import Array
from aeroctl.curve import MAX_POINTS, Curve
from aeroctl.errors import CurveError
from aeroctl.files import PathLike, read_text
from aeroctl.tables import is_number, table_rows

MAX_CURVE_BYTES = 160 << 20

_UNITS = {"": 1.0, "m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
_COLUMN = re.compile(r"([xyz])(?:[\s_/]*[(\[]?\s*([a-z]+)\s*[)\]]?)?")
_COMMENTED_COLUMN = re.compile(r"\b[xyz](?:[_/][a-z]+|\s*[(\[][a-z]+[)\]])?(?![a-z])")


def read_curve(path: PathLike) -> Curve:
    """Three columns are x, y and z in the world; two are y and z on the wall x = 0.

    A header may name the columns, in any order and with units, such as `z (mm)`; then other columns
    are ignored. Without one the numbers are metres. The vehicle flies on the side of negative x.
    """
    try:
        return Curve(_points(read_text(path, MAX_CURVE_BYTES).splitlines()))
    except (CurveError, csv.Error) as error:
        raise CurveError(f"{path}: {error}") from error


def _commented_header(line: str) -> list[str]:
    """Nothing, unless the comment is a header as NumPy writes one."""
    text = line.lstrip("# ").lower()
    cells = [m[0] for m in _COMMENTED_COLUMN.finditer(text)]
    return [] if len(cells) < 2 or _COMMENTED_COLUMN.sub("", text).strip(" \t,;") else cells


def _named_columns(cells: list[str], number: int) -> dict[str, tuple[int, float]]:
    """For each axis that this row names, its column and its unit in metres."""
    matches = [(i, _COLUMN.fullmatch(cell.strip().lower())) for i, cell in enumerate(cells)]
    named = [(m[1], i, m[2] or "") for i, m in matches if m and (m[2] or "") in _UNITS]
    axes = sorted(axis for axis, _, _ in named)
    if axes not in (["y", "z"], ["x", "y", "z"]):
        raise CurveError(
            f"line {number} is neither a point nor a header that names y and z once each; "
            f"head the columns y, z or x, y, z, with units from {', '.join(filter(None, _UNITS))}"
        )
    if len({bool(unit) for _, _, unit in named}) > 1:
        raise CurveError(f"line {number} gives a unit for only some columns; give one for each")
    return {axis: (index, _UNITS[unit]) for axis, index, unit in named}


def _points(lines: list[str]) -> Array:
    if len(lines) > 2 * MAX_POINTS:
        raise CurveError(f"a curve may have {MAX_POINTS:,} points; simplify it")
    header: tuple[int, list[str]] | None = None
    columns: dict[str, tuple[int, float]] = {}
    values, width = array("d"), 0
    for number, cells in table_rows(lines, _commented_header):
        written = len(cells)
        while not cells[-1].strip():
            cells.pop()
        if not columns:
            if not any(map(is_number, cells)) or (len(cells) == 1 and not header):
                header = number, cells
                continue
            if header and len(header[1]) > 1:
                columns, width = _named_columns(header[1], header[0]), len(header[1])
            elif (len(cells), written) == (2, 3):
                raise CurveError(
                    f"line {number} may lack its z or end in a stray separator; head the "
                    "columns y, z or x, y, z"
                )
            elif len(cells) in (2, 3):
                width = len(cells)
                columns = {axis: (index, 1.0) for index, axis in enumerate("xyz"[-width:])}
            else:
                raise CurveError(f"line {number} has {len(cells)} column(s); give y, z or x, y, z")
        try:
            if len(cells) > width:
                raise IndexError
            values.extend([float(cells[index]) * unit for index, unit in columns.values()])
        except (ValueError, IndexError):
            raise CurveError(
                f"line {number} is {lines[number - 1][:60]!r}, not a row of {width} with a number "
                f"for each of {', '.join(columns)}; correct or remove it"
            ) from None
    if not columns:
        raise CurveError("there are no points; give a row of y, z or x, y, z for each")
    table = np.frombuffer(values).reshape(-1, len(columns))
    points = np.zeros((len(table), 3))
    points[:, ["xyz".index(axis) for axis in columns]] = table
    return points
