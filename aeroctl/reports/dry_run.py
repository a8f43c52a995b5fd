"""Previews a flight from its route alone, as figures and as an HTML page."""

from dataclasses import dataclass
from html import escape

import numpy as np

from aeroctl import _core
from aeroctl.geometry import Array
from aeroctl.reports.charts import BLUE, GREEN, GREY, ORANGE, Line, chart, page, table
from aeroctl.reports.wall_view import ALONG_THE_WALL, outline_of, seen_on_wall
from aeroctl.routing.volume import envelope
from aeroctl.tracker import Tracker


@dataclass(frozen=True)
class Preview:
    """The figures of a planned flight, in the world frame.

    They assume still air, except the volume, which allows for wind and for backing off the wall.
    """

    strokes: int
    length_m: float
    duration_s: float  # from the first point to the last
    tool_on_s: float
    heading_deg: float  # clockwise from north
    start_m: list[float]  # where the vehicle is before it closes in on the wall
    most_reach_m: float  # the longest distance from the shoulder to the tip
    arm_reach_m: float  # that distance with the arm straight
    wall_clearance_m: float  # the shortest distance from the rotors to the wall
    volume_m: list[list[float]]  # the lowest x, y and z, then the highest
    max_wind_m_s: float | None  # the stated mean wind, if any
    wind_margin_m: float  # how far wind may move the base on the route

    def rows(self) -> list[tuple[str, str]]:
        """Returns the figures as (name, text) rows, for the page and for the terminal."""
        curve = f"{self.length_m:.2f} m in {self.strokes} stroke(s)"
        tool_on = f"{self.tool_on_s:.1f} s of it with the tool on"
        wind = "not stated" if self.max_wind_m_s is None else f"up to {self.max_wind_m_s:g} m/s"
        x, y, _ = self.start_m
        sides = (
            f"{axis} {low:.2f} to {high:.2f}"
            for axis, low, high in zip("xyz", *self.volume_m, strict=True)
        )
        return [
            ("curve", f"{curve}, facing {self.heading_deg:.0f}°"),
            ("duration", f"{self.duration_s:.1f} s at the wall, {tool_on}"),
            ("start", f"take off near x {x:.2f}, y {y:.2f} m, or farther from the wall"),
            ("reach", f"up to {self.most_reach_m:.2f} m of the arm's {self.arm_reach_m:.2f}"),
            ("clearance", f"{self.wall_clearance_m:.2f} m from the rotors to the wall"),
            ("wind", f"{wind}; it may move the base {self.wind_margin_m:g} m"),
            ("room", f"{', '.join(sides)} m"),
        ]


def _reach_and_clearance(tracker: Tracker) -> tuple[Array, Array]:
    """Returns the shoulder-to-tip and the rotor-to-wall distance at each row of the route, m."""
    route, robot = tracker.route, tracker.robot
    normal = route.wall[0].normal
    level = float(np.hypot(*normal[:2]))
    extent = _core.Workspace(robot).rotor_extent([level, 0, -normal[2]])
    reach = np.linalg.norm(route.tip - route.base - [0, 0, robot.arm.mount_height], axis=1)
    return reach, route.wall.distance(route.base) - extent


def preview_of(tracker: Tracker) -> Preview:
    """Returns the figures of the flight that this tracker would fly."""
    route = tracker.route
    reach, clearance = _reach_and_clearance(tracker)
    low, high = envelope(route, tracker.robot)
    return Preview(
        strokes=len(tracker.curve.strokes),
        length_m=tracker.curve.length,
        duration_s=float(np.ptp(np.flatnonzero(route.on_curve)) * route.period),
        tool_on_s=float(route.on_curve.sum() * route.period),
        # Rounding first keeps a heading a hair west of north from becoming 360.
        heading_deg=round(float(np.degrees(-route.yaw[0])), 6) % 360,
        start_m=route.staging_point.tolist(),
        most_reach_m=float(reach.max()),
        arm_reach_m=_core.Workspace(tracker.robot).reach,
        wall_clearance_m=float(clearance.min()),
        volume_m=[low.min(axis=0).tolist(), high.max(axis=0).tolist()],
        max_wind_m_s=route.wind.speed,
        wind_margin_m=route.wind.margin,
    )


def render_preview(tracker: Tracker, preview: Preview, name: str) -> str:
    """Returns the HTML page of a dry run, with `name` in its title."""
    route, curve = tracker.route, tracker.curve
    reach, clearance = _reach_and_clearance(tracker)
    times = (np.arange(len(route.tip)) - route.on_curve.argmax()) * route.period
    lifted = np.where(route.on_curve[:, None], np.nan, route.tip)
    wall = route.tip - route.wall.distance(route.tip)[:, None] * route.wall.normal

    def from_above(label: str, points: Array, colour: str, width: float) -> Line:
        return Line(label, -points[:, 1], points[:, 0], colour, width)

    def over_time(title: str, values: Array, label: str, limit: float, limit_label: str) -> str:
        span = times[[0, -1]]
        lines = [
            Line(label, times, values, BLUE, 1.5),
            Line(limit_label, span, np.full(2, limit), ORANGE),
        ]
        return chart(title, "time from the first point, s", lines, (span[0], span[1]))

    front = [
        seen_on_wall(curve, "curve", outline_of(curve), BLUE, 2.5),
        seen_on_wall(curve, "tool off", lifted, GREY, 1.5),
        seen_on_wall(curve, "base", route.base, GREEN, 1.2),
    ]
    top = [
        from_above("wall", wall, GREY, 6),
        from_above("tip", route.tip, BLUE, 1.5),
        from_above("base, from its start", np.vstack([preview.start_m, route.base]), GREEN, 1.5),
    ]
    parts = [
        f"<p>Robot {escape(tracker.robot.name)}, {tracker.speed:g} m/s. Nothing was flown.</p>",
        table(preview.rows()),
        chart("From the vehicle: height, m", ALONG_THE_WALL, front),
        chart("From above: north (x), m", "east (-y), m", top),
        over_time("Reach, m", reach, "shoulder to tip", preview.arm_reach_m, "the straight arm"),
        over_time(
            "Clearance, m", clearance, "rotors to wall", route.wind.margin, "allowed for wind"
        ),
    ]
    return page(f"Dry run: {name}", "\n".join(parts))
