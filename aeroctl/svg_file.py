"""Reads the visible outlines of an SVG file as strokes."""

import io
import re
from collections.abc import Iterator
from functools import cache
from typing import Any
from xml.etree import ElementTree

import numpy as np
import svgelements

from aeroctl.arrays import Array
from aeroctl.curve import MAX_POINTS, MAX_STROKES, TOO_LARGE
from aeroctl.drawing import Drawing
from aeroctl.errors import CurveError

MAX_SVG_BYTES = 16 << 20  # room for an embedded picture that was traced
MAX_ELEMENTS = 20_000  # with every clone counted
MAX_PATH_TEXT = 2 << 20  # characters of coordinates, likewise

_METRES_A_PIXEL = 0.0254 / 96
_TOLERANCE = 2e-6  # of the drawing's diagonal, between a bend and its chords
_PROBE = np.linspace(0, 1, 9)
_SVG = "{http://www.w3.org/2000/svg}"
_TO_PATH = "in Inkscape, use Path > Object to Path"
_DRAWN = ("svg", "g", "use", "path", "rect", "circle", "ellipse", "line", "polyline", "polygon")
_LENGTHS = ("x", "y", "x1", "y1", "x2", "y2", "cx", "cy", "r", "rx", "ry", "width", "height")
_FORMS = dict.fromkeys(_LENGTHS, r"[-+]?[\d.]+([eE][-+]?\d+)?(px|pt|pc|mm|cm|in|%)?") | {
    "d": r"[Mm][-+.,\deE\sMmZzLlHhVvCcSsQqTtAa]*",
    "transform": r"([\s,]*(matrix|translate|scale|rotate|skew[XY])\s*\([-+.,\deE\s]+\))+",
}


def read_svg(content: bytes) -> Drawing:
    """In the file's order, at their printed size, from the page's lower left corner."""
    try:
        root = ElementTree.fromstring(content)
        _prepare(root)
        page = svgelements.SVG.parse(
            io.BytesIO(ElementTree.tostring(root)), reify=False, on_error="raise"
        )
        pieces = list(_pieces(page))
        with np.errstate(all="raise", under="ignore"):
            strokes = _strokes(pieces) if pieces else []
    except ElementTree.ParseError as error:
        raise CurveError(f"it is not well-formed XML ({error}); save it again as SVG") from error
    except RecursionError as error:
        raise CurveError("its groups or clones nest without end; ungroup or unlink them") from error
    except (ValueError, TypeError, IndexError, AttributeError, ArithmeticError) as error:
        raise CurveError(f"a shape in it is damaged ({error!r}); save it again as SVG") from error
    if not strokes:
        raise CurveError(f"it has no visible path or shape; {_TO_PATH}, or trace its pictures")
    return Drawing(
        [
            _METRES_A_PIXEL * np.column_stack([0 * x, -x, page.height - y])
            for x, y in (s.T for s in strokes)
        ],
        "page",
    )


def _name(element: ElementTree.Element) -> str:
    return element.tag.removeprefix(_SVG)


def _prepare(root: ElementTree.Element) -> None:
    """Refuses what is too large, and what the library would misread in silence."""
    if _name(root) != "svg":
        raise CurveError(f"it is XML of the kind {_name(root)!r}; give an SVG file")
    by_id = {f"#{element.get('id')}": element for element in root.iter()}

    @cache
    def size(element: ElementTree.Element) -> Array:
        parts = list(element)
        if _name(element) == "use":
            link = element.get("href") or element.get("{http://www.w3.org/1999/xlink}href") or ""
            if link not in by_id or "viewBox" in by_id[link].attrib:
                raise CurveError(f"the clone of {link!r} cannot be followed; unlink it")
            parts.append(by_id[link])
        own = np.array([1.0, len(element.get("d", "")) + len(element.get("points", ""))])
        return sum(map(size, parts), own)

    if len(by_id) > MAX_ELEMENTS or (size(root) > (MAX_ELEMENTS, MAX_PATH_TEXT)).any():
        raise CurveError(
            f"a drawing may have {MAX_ELEMENTS:,} elements and {MAX_PATH_TEXT >> 20} MiB of "
            "coordinates; simplify it"
        )
    for element in root.iter():
        if _name(element) == "path":
            element.attrib.setdefault("d", "")
        for key, value in element.items() if _name(element) in _DRAWN else ():
            if key in _FORMS and value.strip() and not re.fullmatch(_FORMS[key], value.strip()):
                raise CurveError(
                    f"the {key} of {_label(element.attrib, _name(element))} is damaged; correct it"
                )
        if _name(element) in ("marker", "mask", "metadata"):
            element.clear()
    # These are drawn only through a clone.
    hidden = ElementTree.SubElement(root, f"{_SVG}defs")
    for parent in [element for element in root.iter() if _name(element) != "defs"]:
        for symbol in parent.findall(f"{_SVG}symbol"):
            parent.remove(symbol)
            hidden.append(symbol)


def _label(values: dict[str, Any], tag: str) -> str:
    return f"the {tag} {values['id']!r}" if "id" in values else f"a {tag}"


def _visible(element: Any) -> Iterator[Any]:
    if float(element.values.get("opacity", 1)) > 0:
        if element.values.get("visibility") not in ("hidden", "collapse"):
            yield element
        for child in element if isinstance(element, svgelements.Group | svgelements.Use) else ():
            yield from _visible(child)


def _pieces(page: Any) -> Iterator[tuple[Any, Array]]:
    """Each visible segment, with the matrix that takes its (x, y, 1) to the page's pixels."""
    for element in _visible(page):
        values = element.values
        label = _label(values, values.get("tag", "shape"))
        if "flowRoot" in values.get("tag", "") or (
            isinstance(element, svgelements.Text) and (element.text or "").strip()
        ):
            raise CurveError(f"{label} is text, which has no outline yet; {_TO_PATH}, or hide it")
        if isinstance(element, svgelements.Image):
            continue
        if any(values.get(key, "none") != "none" for key in ("clip-path", "mask")):
            raise CurveError(f"{label} is clipped or masked; release that, and cut its paths")
        if isinstance(element, svgelements.Shape) and (element.stroke.alpha or element.fill.alpha):
            m = element.transform
            # The library's own transform bends arcs wrongly under a skew, so points are moved here.
            matrix = np.array([[m.a, m.b], [m.c, m.d], [m.e, m.f]], float)
            for segment in element.segments(transformed=False):
                if not isinstance(segment, svgelements.Move) and (
                    segment.start != segment.end or not isinstance(segment, svgelements.Linear)
                ):
                    yield segment, matrix


def _strokes(pieces: list[tuple[Any, Array]]) -> list[Array]:
    """Segments that follow on from each other are one stroke, even from different paths."""

    def sample(piece: tuple[Any, Array], shares: Array) -> Array:
        segment, matrix = piece
        points: Array = np.asarray(segment.npoint(shares), float) @ matrix[:2] + matrix[2]
        return points

    probes = np.array([sample(piece, _PROBE) for piece in pieces])
    if not np.isfinite(probes).all():
        raise ValueError("a coordinate is not finite")
    tolerance = _TOLERANCE * np.linalg.norm(np.ptp(probes, axis=(0, 1)))
    if not tolerance:
        return []
    # A chord strays from a bend by an eighth of its second difference.
    bends = np.linalg.norm(np.diff(probes, 2, axis=1), axis=2).max(axis=1)
    chords = np.maximum(np.ceil((len(_PROBE) - 1) * np.sqrt(bends / 8 / tolerance)), 1).astype(int)
    gaps = np.linalg.norm(probes[1:, 0] - probes[:-1, -1], axis=1)
    starts = np.flatnonzero(gaps > 10 * tolerance) + 1
    if chords.sum() > MAX_POINTS or len(starts) >= MAX_STROKES:
        raise CurveError(TOO_LARGE)
    strokes = []
    for run in np.split(np.arange(len(pieces)), starts):
        parts = [sample(pieces[n], np.arange(1, chords[n] + 1) / chords[n]) for n in run]
        strokes.append(np.concatenate([probes[run[0], :1], *parts]))
    return [stroke for stroke in strokes if np.ptp(stroke, axis=0).any()]
