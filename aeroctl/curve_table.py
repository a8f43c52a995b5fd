"""Reads strokes from a table of points: CSV, TSV or columns set apart by spaces."""

import csv
import re
from array import array
from dataclasses import dataclass

import numpy as np

from aeroctl.curve import MAX_POINTS, MAX_STROKES, TOO_LARGE
from aeroctl.drawing import Drawing
from aeroctl.errors import CurveError
from aeroctl.tables import is_number, table_rows

MAX_TABLE_BYTES = 160 << 20

_UNITS = {"": 1.0, "m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
_SPELLED = {
    f"{prefix}{metre}{plural}": f"{prefix[:1]}m"
    for prefix in ("", "centi", "milli") for metre in ("metre", "meter") for plural in ("", "s")
} | {"inch": "in", "inches": "in", "feet": "ft"}  # fmt: skip
_COLUMN = re.compile(r"([xyzuv])(?:[\s_/]*[(\[]?\s*(?:in )?([a-zµ]+)\s*[)\]]?)?")
_COMMENTED_COLUMN = re.compile(r"\b(?:stroke|[xyzuv](?:[_/][a-z]+|\s*[(\[][a-z]+[)\]])?)(?![a-z])")
_STROKE_COLUMN = re.compile(r"(stroke|path|segment)([\s_]*(id|no\.?|number))?")
# For each set of names, the world's axis that each one gives and its sign. A picture's first
# coordinate grows to the right, which on the wall x = 0 is the world's -y.
_PICTURES = ("xy", "xz", "uv")
_AXES = {"xyz": ((0, 1), (1, 1), (2, 1)), "yz": ((1, 1), (2, 1))}
_AXES |= dict.fromkeys(_PICTURES, ((1, -1), (2, 1)))


@dataclass(frozen=True)
class _Layout:
    width: int
    names: str
    columns: list[int]  # of those names
    units: list[float]  # m
    stroke: int | None = None  # the column whose every change begins a stroke


def read_table(text: str) -> Drawing:
    lines = text.splitlines()
    if len(lines) > 2 * MAX_POINTS:
        raise CurveError(TOO_LARGE)
    try:
        layout, values, starts = _parse(lines)
    except csv.Error as error:
        raise CurveError(f"it is not a table ({error}); save it as CSV") from error
    axes, signs = np.transpose(_AXES[layout.names])
    table = np.frombuffer(values).reshape(-1, len(axes))
    points = np.zeros((len(table), 3))
    points[:, axes] = table * layout.units * signs
    return Drawing(np.split(points, starts), "world" if len(axes) == 3 else "wall")


def _commented_header(line: str) -> list[str]:
    """Nothing, unless the comment is a header as NumPy writes one."""
    text = line.lstrip("# ").lower()
    cells = [m[0] for m in _COMMENTED_COLUMN.finditer(text)]
    return [] if len(cells) < 2 or _COMMENTED_COLUMN.sub("", text).strip(" \t,;") else cells


def _named_layout(number: int, header: list[str]) -> _Layout:
    cells = [cell.strip().lower() for cell in header]
    matches = [
        (m[1], i, _SPELLED.get(m[2], m[2] or ""))
        for i, m in enumerate(map(_COLUMN.fullmatch, cells))
        if m
    ]
    named = sorted(match for match in matches if match[2] in _UNITS)
    names = "".join(name for name, _, _ in named)
    if "z" in names:  # beside these, u and v are something else
        named, names = [n for n in named if n[0] in "xyz"], names.lstrip("uv")
    stroke = next((i for i, cell in enumerate(cells) if _STROKE_COLUMN.fullmatch(cell)), None)
    others = sum(map(bool, cells)) - len(named) - (stroke is not None)
    # Another column beside x and y may be a height, and one like "x (km)" is meant to be read.
    unread = {name for name, _, _ in matches} & set("xyz") - set(names)
    if (
        names not in _AXES
        or (others and names in _PICTURES)
        or any(re.match(rf"{n}\W", c) for n in unread for c in cells)
    ):
        raise CurveError(
            f"line {number} is neither a point nor a header that names y and z once each; head "
            "the columns "
            f"x, y, z or y, z, or x, y alone, with units from {', '.join(filter(None, _UNITS))}"
        )
    if len({bool(unit) for _, _, unit in named}) > 1:
        raise CurveError(f"line {number} gives a unit for only some columns; give one for each")
    return _Layout(
        len(cells), names, [i for _, i, _ in named], [_UNITS[u] for _, _, u in named], stroke
    )


def _bare_layout(number: int, filled: int, written: int) -> _Layout:
    if (filled, written) == (2, 3):
        raise CurveError(
            f"line {number} may lack its z or end in a stray separator; head the columns y, z "
            "or x, y, z"
        )
    if filled not in (2, 3):
        raise CurveError(f"line {number} has {filled} column(s); give y, z or x, y, z")
    return _Layout(filled, "xyz"[-filled:], list(range(filled)), [1.0] * filled)


def _parse(lines: list[str]) -> tuple[_Layout, "array[float]", list[int]]:
    """The numbers row by row, and the rows at which later strokes start."""
    header: tuple[int, list[str]] | None = None
    layout: _Layout | None = None
    values, starts, label = array("d"), [], ""
    for number, cells in table_rows(lines, _commented_header):
        written = len(cells)
        while not cells[-1].strip():
            cells.pop()
        if layout is None:
            if not any(map(is_number, cells)) or (len(cells) == 1 and not header):
                header = number, cells
                continue
            named = header and len(header[1]) > 1
            layout = (
                _named_layout(*header)
                if header and named
                else _bare_layout(number, len(cells), written)
            )
        # A spreadsheet often names a stroke on its first row alone.
        if layout.stroke is not None and (
            own := "".join(cells[layout.stroke :][:1]).strip()
        ) not in ("", label):
            starts += [len(values) // len(layout.columns)] if values else []
            label = own
            if len(starts) >= MAX_STROKES:
                raise CurveError(TOO_LARGE)
        try:
            if len(cells) > layout.width:
                raise IndexError
            values.extend([float(cells[index]) for index in layout.columns])
        except (ValueError, IndexError):
            raise CurveError(
                f"line {number} is {lines[number - 1][:60]!r}, not a row of {layout.width} "
                "with a number "
                f"for each of {', '.join(layout.names)}; correct or remove it"
            ) from None
    if layout is None:
        raise CurveError("there are no points; give a row of y, z or x, y, z for each")
    return layout, values, starts
