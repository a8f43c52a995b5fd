"""The flight plan: where the tip and the base should be at each tick, checked before flight."""

from dataclasses import dataclass
from itertools import pairwise
from numbers import Real

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from aeroctl import _core
from aeroctl.curves.curve import Curve
from aeroctl.errors import RouteError
from aeroctl.geometry import Array, arc_lengths, facing_yaw
from aeroctl.robots.description import Robot
from aeroctl.robots.wind_allowance import ROTOR_GAP, WindAllowance, strongest_wind, wind_allowance
from aeroctl.routing.load_limits import check_yaw
from aeroctl.routing.plane import Plane
from aeroctl.routing.remedies import longer_arm, lower_wind
from aeroctl.routing.speed_plan import GENTLE_ACCELERATION, SpeedPlan
from aeroctl.routing.surface import Surface

RETREAT_DISTANCE = _core.RETREAT_DISTANCE  # m that the base backs away from its working place
MAX_DURATION = 3600.0  # s of strokes and transits
MAX_WIDTH = 150.0  # m over the ground; a larger curve is almost always in the wrong unit
MAX_HEIGHT = 120.0  # m, the usual legal ceiling for a drone
MIN_SPEED = 0.005  # m/s
MAX_SPEED = 1.5  # m/s
MAX_BASE_ACCELERATION = 3.0  # m/s^2
MAX_TIP_ACCELERATION = 25.0  # m/s^2
MAX_ROUNDING = 0.008  # m by which a jagged curve may be smoothed
CORNER_SLACK = 0.9  # s that slowing down for corners may add to a stroke

_LIFT = 0.05  # m that the tip backs off between strokes
_TRANSIT_SPEED = 0.3  # m/s between strokes
_LEAD = 1.5  # s before the first stroke and after the last, for the base to speed up or stop
_BASE_SMOOTHINGS = (0.9, 0.7, 0.55, 0.43, 0.34, 0.27, 0.21, 0.16, 0.12)  # s, smoothest first
_TIP_SMOOTHINGS = (0, 0.006, 0.009, 0.013, 0.02, 0.03)  # s, least first
_KERNEL_SIGMAS = 3.5  # at which a Gaussian kernel is cut off
_WALL_REACH = 0.6  # m along the path, which is as far as a rotor may be to the side
_WALL_CELL = 0.01  # m along the path between the points at which the wall is sampled
_MAX_JOLT = 1.4  # m/s^2: the RMS change of the tip's acceleration from one tick to the next
_CHECK_INTERVAL = 0.05  # s between the rows at which the workspace is checked
_HEIGHTS = 321  # tried for the tip, from a full reach below the mount to a full reach above it
_LEAN_DECIMALS = 2  # walls whose normals' z agrees this far share one working posture
_UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True)
class Route:
    """The planned flight, with one row for each control period, in the world frame."""

    tip: Array  # (N, 3) m
    base: Array  # (N, 3) m
    yaw: Array  # (N,) rad: the heading that faces the wall
    wall: Plane  # for each row, the plane that the rotors must keep clear of
    on_curve: NDArray[np.bool_]  # (N,) whether the tip is on a stroke
    surface: Surface  # the whole wall
    first_joints: Array  # rad: the angles that put the tip on the first point
    period: float  # s
    wind: WindAllowance  # what it leaves room for

    @property
    def duration(self) -> float:
        """In seconds."""
        return len(self.tip) * self.period

    @property
    def staging_point(self) -> Array:
        """Where the base unfolds the arm, clear of the wall, before it closes in on the curve."""
        point: Array = self.backed_off()[0]
        return point

    def backed_off(self) -> Array:
        """For each row, where the base is when it has retreated from the wall."""
        return _core.backed_off(self.base, self.yaw)


def plan_route(curve: Curve, speed: float, robot: Robot, max_wind: float | None = None) -> Route:
    """Plans the flight along `curve` at `speed` m/s, in a mean wind of up to `max_wind` m/s.

    Raises `RouteError`, saying where and why, if the robot cannot fly it. If a longer arm or a
    lower wind would do, the error gives them.
    """
    if not isinstance(speed, Real) or not MIN_SPEED <= speed <= MAX_SPEED:
        raise RouteError(f"the speed is {speed!r}; give one from {MIN_SPEED} to {MAX_SPEED} m/s")
    wind = wind_allowance(robot, max_wind, float(speed))
    _check_size(curve)
    tip, on_curve = _tip_rows(curve, float(speed), robot.period)
    tip = _without_jitter(tip, speed, robot.period)
    _check_acceleration("tip", tip, MAX_TIP_ACCELERATION, tip, speed, robot.period)

    normals = np.broadcast_to(curve.normal, tip.shape)
    wall = wall_planes(tip, normals, on_curve, robot.tool.standoff)
    base, yaw, first_joints = _base_or_remedies(tip, wall, speed, robot, wind)
    return Route(
        tip=tip,
        base=base,
        yaw=yaw,
        wall=wall,
        on_curve=on_curve,
        surface=Plane(curve.normal, float(np.min(wall.offset))),
        first_joints=first_joints,
        period=robot.period,
        wind=wind,
    )


def _base_or_remedies(
    tip: Array, wall: Plane, speed: float, robot: Robot, wind: WindAllowance
) -> tuple[Array, Array, Array]:
    """The base's positions and yaws, and the first joints. A refusal says what would do."""

    def within_reach(robot: Robot, wind: WindAllowance) -> tuple[Array, Array, Array]:
        base, yaw = plan_base(tip, wall, robot, wind.margin)
        _check_acceleration("base", base, MAX_BASE_ACCELERATION, tip, speed, robot.period)
        return base, yaw, _core.Workspace(robot).joints_at_yaw(tip[0] - base[0], yaw[0])

    def try_wind(max_wind: float) -> None:
        lower = wind_allowance(robot, max_wind, speed)
        *_, joints = within_reach(robot, lower)
        check_yaw(joints, robot, lower)

    planned = None
    try:
        planned = within_reach(robot, wind)
        check_yaw(planned[2], robot, wind)
    except RouteError as error:
        remedies = (
            None if planned else longer_arm(lambda longer: within_reach(longer, wind), robot),
            lower_wind(try_wind, strongest_wind(robot) if wind.speed is None else wind.speed),
        )
        enough = " or ".join(filter(None, remedies))
        raise RouteError(f"{error}; {enough} would do" if enough else str(error)) from None
    return planned


def wall_planes(tip: Array, normals: Array, on_curve: NDArray[np.bool_], standoff: float) -> Plane:
    """For each row of the tip's path, the plane with that row's normal that bounds the wall.

    The wall is `standoff` m behind the strokes, and need not be flat. Each plane comes as near the
    vehicle as the wall does anywhere within a rotor's reach along the path.
    """
    distances = arc_lengths(tip)
    cells, half = (distances / _WALL_CELL).astype(int), round(_WALL_REACH / _WALL_CELL)
    strokes, stroke_distances = tip[on_curve], distances[on_curve]
    offsets = np.empty(len(tip))
    for rows in _runs(normals):
        first, last = cells[rows.start] - half, cells[rows.stop - 1] + half
        near = slice(*np.searchsorted(cells, [first, last + 1]))
        # Between strokes, the wall is interpolated from the stroke on either side.
        around = _enclosing(stroke_distances, distances[near])
        depths = np.interp(
            distances[near], stroke_distances[around], strokes[around] @ normals[rows.start]
        )
        by_cell = np.full(last + 1 - first, -np.inf)
        np.maximum.at(by_cell, cells[near] - first, depths)
        nearest = sliding_window_view(by_cell, 2 * half + 1).max(axis=1)
        offsets[rows] = nearest[cells[rows] - cells[rows.start]]
    return Plane(normals, offsets - standoff)


def plan_base(tip: Array, wall: Plane, robot: Robot, margin: float) -> tuple[Array, Array]:
    """The base's position and yaw for each row of the tip's path and of the wall.

    The base faces the wall and follows a low-pass filtered copy of the tip's path. The filter is
    the strongest that leaves the tip in the workspace under any push of `margin` m. Raises
    `RouteError` if there is none.
    """
    workspace = _core.Workspace(robot)
    yaw, place, to_body = np.empty(len(tip)), np.empty_like(tip), np.empty((len(tip), 3, 3))
    offset_by_lean: dict[float, Array] = {}
    for rows in _runs(wall.normal):
        normal = wall.normal[rows.start]
        away = np.array([*normal[:2], 0.0]) / np.hypot(*normal[:2])
        axes = np.array([-away, np.cross(_UP, -away), _UP])
        clearance = workspace.rotor_extent(axes @ -normal) + margin + ROTOR_GAP
        lean = round(normal[2], _LEAN_DECIMALS)
        if lean not in offset_by_lean:
            offset_by_lean[lean] = _working_offset(
                workspace, robot, clearance, axes @ normal, margin
            )
        behind_tip = tip[rows] - offset_by_lean[lean] @ axes
        too_near = np.asarray(wall.offset)[rows] + clearance - behind_tip @ normal
        place[rows] = behind_tip + np.outer(too_near, away / (away @ normal))
        yaw[rows], to_body[rows] = facing_yaw(normal), axes

    checked = slice(None, None, max(1, round(_CHECK_INTERVAL / robot.period)))
    for smoothing in _BASE_SMOOTHINGS:
        base = _smoothed(place, smoothing, robot.period)
        tips_in_body = np.einsum("nij,nj->ni", to_body[checked], (tip - base)[checked])
        row, reason = workspace.first_unsafe(tips_in_body, margin)
        if not reason:
            return base, yaw
    raise RouteError(
        f"at {place_in_words(tip[checked][row])}, {reason} if wind moves the base {margin:g} m; "
        "check the wall's heading and that the points lie on one plane, or lower the speed"
    )


def _check_size(curve: Curve) -> None:
    north, west, height = np.ptp(np.concatenate(curve.strokes), axis=0)
    width = np.hypot(north, west)
    if width > MAX_WIDTH or height > MAX_HEIGHT:
        raise RouteError(
            f"the curve is {width:.0f} m wide and {height:.0f} m high, over the limit of "
            f"{MAX_WIDTH:.0f} by {MAX_HEIGHT:.0f}; check that it is in metres, or split it"
        )


def _runs(normals: Array) -> list[slice]:
    """The stretches of rows that share a normal. A flat wall is one stretch."""
    changes = np.flatnonzero((normals[1:] != normals[:-1]).any(axis=1)) + 1
    return [slice(*ends) for ends in pairwise([0, *changes, len(normals)])]


def _enclosing(knots: Array, values: Array) -> slice:
    """The part of the sorted `knots` that is needed to interpolate at the sorted `values`."""
    first, last = np.searchsorted(knots, values[0]), np.searchsorted(knots, values[-1], "right")
    return slice(max(first - 1, 0), last + 1)


def _tip_rows(curve: Curve, speed: float, period: float) -> tuple[Array, NDArray[np.bool_]]:
    """The tip's position in each period, and whether it is on a stroke then."""
    lift = _LIFT * curve.normal
    transits = [
        np.array([before[-1], before[-1] + lift, after[0] + lift, after[0]])
        for before, after in zip(curve.strokes, curve.strokes[1:], strict=False)
    ]
    seconds = curve.length / speed + sum(arc_lengths(t)[-1] for t in transits) / _TRANSIT_SPEED
    if seconds > MAX_DURATION:
        raise RouteError(
            f"the curve is {curve.length:.0f} m long and takes {seconds / 60:.0f} minutes, "
            f"over the limit of {MAX_DURATION / 60:.0f}; check that it is in metres, or split it"
        )
    lead = round(_LEAD / period)
    pieces = [np.tile(curve.strokes[0][0], (lead, 1))]
    for index, stroke in enumerate(curve.strokes):
        if index:
            transit = SpeedPlan(transits[index - 1], _TRANSIT_SPEED)
            pieces.append(transit.sample(GENTLE_ACCELERATION, period))
        plan = SpeedPlan(stroke, speed)
        pieces.append(plan.sample(plan.gentlest_acceleration(CORNER_SLACK), period))
    pieces.append(np.tile(curve.strokes[-1][-1], (lead, 1)))
    on_curve = np.repeat(np.arange(len(pieces)) % 2 == 1, [len(piece) for piece in pieces])
    return np.concatenate(pieces), on_curve


def _working_offset(
    workspace: _core.Workspace, robot: Robot, clearance: float, normal: Array, margin: float
) -> Array:
    """The tip's place in the body frame: as near as the wall allows, and midway up its reach."""
    reach = workspace.reach
    heights = robot.arm.mount_height + np.linspace(-reach, reach, _HEIGHTS)
    forward = (robot.tool.standoff - clearance - heights * normal[2]) / normal[0]
    places = np.column_stack([forward, np.zeros_like(heights), heights])
    safe = [not workspace.first_unsafe(place[None], margin)[1] for place in places]
    if not any(safe):
        raise RouteError(
            f"the arm of robot {robot.name!r} cannot hold its tip {robot.tool.standoff} m from "
            f"this wall while wind moves the base {margin:g} m; it needs a longer reach or standoff"
        )
    middle: Array = places[safe].mean(axis=0)
    return middle


def _without_jitter(tip: Array, speed: float, period: float) -> Array:
    """Smooths the staircase of rounded or scanned points, which would only rattle the servos."""
    for sigma in _TIP_SMOOTHINGS:
        rows = _smoothed(tip, sigma, period) if sigma else tip
        jolts = np.linalg.norm(np.diff(rows, 3, axis=0), axis=1) / period**2
        if np.sqrt(np.mean(jolts**2)) <= _MAX_JOLT:
            break
    moved = np.linalg.norm(rows - tip, axis=1)
    if moved.max() > MAX_ROUNDING:
        raise RouteError(
            f"at {place_in_words(tip[moved.argmax()])}, the curve is too jagged to follow within "
            f"{MAX_ROUNDING * 1e3:.0f} mm at {speed} m/s; lower the speed or smooth it"
        )
    return rows


def _smoothed(rows: Array, sigma: float, period: float) -> Array:
    """A Gaussian low-pass filter of `sigma` seconds that leaves the end rows where they are."""
    half = round(min(_KERNEL_SIGMAS * sigma, _LEAD) / period)
    # The taper takes the kernel to zero at its ends, so that acceleration has no steps.
    kernel = np.exp(-0.5 * (np.arange(-half, half + 1) * period / sigma) ** 2)
    kernel *= np.hanning(len(kernel)) ** 0.5
    padded = np.pad(rows - rows[0], ((half, half), (0, 0)), mode="edge")
    filtered = [np.convolve(axis, kernel / kernel.sum(), mode="valid") for axis in padded.T]
    smooth: Array = np.column_stack(filtered) + rows[0]
    return smooth


def _check_acceleration(
    part: str, rows: Array, limit: float, tip: Array, speed: float, period: float
) -> None:
    acceleration = np.linalg.norm(np.diff(rows, 2, axis=0), axis=1) / period**2
    worst = int(acceleration.argmax())
    if acceleration[worst] > limit:
        raise RouteError(
            f"at {place_in_words(tip[worst + 1])}, {speed} m/s would accelerate the {part} at "
            f"{acceleration[worst]:.1f} m/s^2, over its limit of {limit:g}; lower the speed or "
            "round the curve there"
        )


def place_in_words(point: Array) -> str:
    """A position, as error messages give it."""
    return "({:.2f}, {:.2f}, {:.2f}) m".format(*point)
