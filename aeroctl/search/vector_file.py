"""Reads areas from GeoJSON, KML or KMZ, and tracks from GPX or a plan."""

import io
import math
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import msgspec
import numpy as np
import shapely

from aeroctl.errors import SearchError
from aeroctl.files import PathLike, read_bytes, read_text
from aeroctl.search.frame import WGS84, Shape, converted, crs_of
from aeroctl.search.maps import Area
from aeroctl.search.plan_file import read_plan
from aeroctl.search.site import Track

MAX_VECTOR_BYTES = 64 << 20

Feature = tuple[Shape, dict[str, Any]]
_MALFORMED = (
    ValueError, TypeError, KeyError, IndexError, AttributeError, RecursionError, LookupError,
    msgspec.DecodeError, ElementTree.ParseError, zipfile.BadZipFile, zlib.error,
    shapely.errors.ShapelyError,
)  # fmt: skip


def read_areas(path: PathLike, *, pins_allowed: bool = True) -> list[Area]:
    """Each polygon or closed line, with its `weight` if the file gives one to all.

    A point marks nothing out, so it is passed over or, unless `pins_allowed`, refused.
    """
    suffix = Path(path).suffix.lower()
    kind = "KML" if suffix in (".kml", ".kmz") else "GeoJSON"
    try:
        features = list(_kml_features(path) if kind == "KML" else _geojson_features(path))
    except _MALFORMED as error:
        raise SearchError(
            f"{path} is not valid {kind} ({str(error)[:80]}); save it again"
        ) from error
    areas = []
    for number, (shape, properties) in enumerate(features, 1):
        where = f"{path}: feature {number}"
        if polygons := list(_polygons(shape, where, pins_allowed)):
            areas.append(Area(shapely.union_all(polygons), _weight(properties, where)))
    if not areas:
        raise SearchError(f"{path} has no polygon; draw each area as one")
    if len({area.weight is None for area in areas}) > 1:
        raise SearchError(f"{path} gives a weight to only some areas; give one to each, or to none")
    return areas


def _polygons(shape: Shape, where: str, pins_allowed: bool) -> Iterator[Shape]:
    if hasattr(shape, "geoms"):
        for part in shape.geoms:
            yield from _polygons(part, where, pins_allowed)
        return
    points = shapely.get_coordinates(shape)
    if not (np.abs(points) <= (180, 90)).all():
        raise SearchError(f"{where} is not in longitude and latitude; save it in WGS84 (EPSG:4326)")
    if shape.geom_type == "Point" and pins_allowed:
        return
    if shape.geom_type != "Polygon" and (len(points) < 4 or not shape.is_closed):
        raise SearchError(f"{where} is a point or an open line; draw a polygon round it")
    whole = shape if shape.geom_type == "Polygon" else shapely.Polygon(points)
    valid = shapely.make_valid(whole, method="structure", keep_collapsed=False)
    if not valid.area:
        raise SearchError(f"{where} has no area; draw it again")
    yield valid


def _weight(properties: dict[str, Any], where: str) -> float | None:
    given = next(
        (value for key, value in properties.items() if key.strip().lower() == "weight"), None
    )
    if given in (None, ""):
        return None
    try:
        weight = float(str(given).replace(",", "."))
    except ValueError:
        weight = math.nan
    if not 0 <= weight < 1e30:
        raise SearchError(f"{where} has the weight {str(given)[:20]!r}; give a number of 0 or more")
    return weight


def _geojson_features(path: PathLike) -> Iterator[Feature]:
    document = msgspec.json.decode(read_text(path, MAX_VECTOR_BYTES))
    # RFC 7946 allows only WGS84, but QGIS and GDAL still write this member for other systems.
    crs = crs_of(document["crs"]["properties"]["name"]) if document.get("crs") else WGS84
    features = document["features"] if document["type"] == "FeatureCollection" else [document]
    features = [f if f["type"] == "Feature" else {"geometry": f} for f in features]
    features = [feature for feature in features if feature["geometry"]]
    shapes = [shapely.geometry.shape(feature["geometry"]) for feature in features]
    moved = shapely.transform(shapes, lambda points: converted(points, crs, WGS84))
    yield from zip(moved, (dict(f.get("properties") or {}) for f in features), strict=True)


def _kml_features(path: PathLike) -> Iterator[Feature]:
    content = read_bytes(path, MAX_VECTOR_BYTES)
    if Path(path).suffix.lower() == ".kmz":
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            name = [name for name in archive.namelist() if name.lower().endswith(".kml")][0]  # noqa: RUF015
            content = archive.open(name).read(MAX_VECTOR_BYTES)
    root = ElementTree.fromstring(content)
    if root.find(".//{*}NetworkLink") is not None:
        raise SearchError(f"{path} links to another file; save the shapes themselves in it")

    def points(element: Any) -> list[list[float]]:
        text = re.sub(r"\s*,\s*", ",", element.find(".//{*}coordinates").text)
        return [[float(number) for number in point.split(",")[:2]] for point in text.split()]

    for mark in root.iterfind(".//{*}Placemark"):
        shapes = [shapely.Point(points(pin)[0]) for pin in mark.iterfind(".//{*}Point")]
        lines = [*mark.iterfind(".//{*}LineString"), *mark.iterfind("{*}LinearRing")]
        shapes += [shapely.LineString(points(line)) for line in lines]
        for polygon in mark.iterfind(".//{*}Polygon"):
            holes = map(points, polygon.iterfind("{*}innerBoundaryIs/{*}LinearRing"))
            shapes.append(shapely.Polygon(points(polygon.find("{*}outerBoundaryIs")), list(holes)))
        data = [*mark.iterfind(".//{*}Data"), *mark.iterfind(".//{*}SimpleData")]
        properties = {
            entry.get("name", ""): entry.findtext("{*}value", entry.text) for entry in data
        }
        yield shapely.GeometryCollection(shapes), properties


def read_tracks(path: PathLike) -> list[Track]:
    """A plan's waypoints, or each segment and route of a GPX file."""
    if Path(path).suffix.lower() == ".plan":
        mission = read_plan(path)
        tracks = [Track(mission.places, mission.swath)]
    else:
        try:
            root = ElementTree.fromstring(read_bytes(path, MAX_VECTOR_BYTES))
            lines = [*root.iterfind(".//{*}trkseg"), *root.iterfind(".//{*}rte")]
            points = ([*line.iterfind("{*}trkpt"), *line.iterfind("{*}rtept")] for line in lines)
            tracks = [
                Track(
                    np.array([(p.attrib["lat"], p.attrib["lon"]) for p in line], float).reshape(
                        -1, 2
                    )
                )
                for line in points
            ]
        except _MALFORMED as error:
            raise SearchError(
                f"{path} is not valid GPX ({str(error)[:80]}); save it again"
            ) from error
    # A logger with no fix writes zeros.
    tracks = [Track(track.places[track.places.any(axis=1)], track.swath) for track in tracks]
    tracks = [track for track in tracks if len(track.places)]
    if not tracks or not all((np.abs(track.places) <= (90, 180)).all() for track in tracks):
        raise SearchError(
            f"{path} has no track of latitudes and longitudes; check that it is the right file"
        )
    return tracks
