"""A flight log as one self-contained HTML page."""

from datetime import datetime, timezone
from html import escape
from pathlib import Path

import numpy as np

from aeroctl.errors import Error
from aeroctl.files import PathLike, write_atomically
from aeroctl.flight_log.reader import FlightLog
from aeroctl.geometry import Array
from aeroctl.reports import charts
from aeroctl.reports.charts import BLUE, GREEN, GREY, ORANGE, Line
from aeroctl.reports.summary import Columns, Summary, percent
from aeroctl.reports.wall_view import ALONG_THE_WALL, joined, outline_of, seen_on_wall
from aeroctl.robots.description import JOINT_NAMES

_BEAM_WINDOW = 25  # steps that are averaged, because the beam changes too fast to be read
_MIN_TIME_SPAN = 1.0  # s on the time axis, so that an empty log still has one


def write_report(log: PathLike, page: PathLike | None = None) -> tuple[Summary, Path]:
    """Writes the HTML page of a flight log, and returns the flight's summary and the page's path.

    By default the page goes beside the log. Raises `Error` if `log` is not the log of a flight, or
    if `page` does not end in .html or .htm, or cannot be written.
    """
    columns = Columns(FlightLog(log))
    path = Path(page) if page else Path(log).with_suffix(".html")
    if path.suffix not in (".html", ".htm") or path.resolve() == Path(log).resolve():
        raise Error(f"{path} is no name for a report; give --out another, ending in .html")
    summary = columns.summary()
    write_atomically(path, _render(columns, summary).encode())
    return summary, path


def summary_rows(summary: Summary) -> list[tuple[str, str]]:
    """Returns the figures as (name, text) rows, for the page and for the terminal."""
    basis = "" if summary.true_tip else " (by the estimated tip)"
    extent = f"{summary.length_m:.2f} m in {summary.duration_s:.1f} s"
    rows = [
        ("coverage", f"{percent(summary.coverage)} of {extent}{basis}"),
        ("tool", f"on along {percent(summary.tool_coverage)} of the curve{basis}"),
    ]
    if np.isfinite(summary.estimated_mean_error_m):
        rows = [
            _error_row(summary),
            *rows,
            ("chatter", f"{summary.chatter_nm:.3f} N m"),
            ("fallback", f"{summary.fallback_share:.2%} of steps fell back to the nominal law"),
        ]
    if summary.ticks:
        median, worst = summary.median_tick_s * 1e3, summary.worst_tick_s * 1e3
        ticks = f"{median:.2f} ms median, {worst:.1f} ms worst"
        rows.append(("ticks", f"{ticks}, {summary.late_share:.2%} of {summary.ticks} late"))
    rows.append(("faults", ", ".join(summary.faults) or "none"))
    if summary.strike:
        rows.append(("strike", summary.strike))
    verdict = f"FAILED: {summary.failure}" if summary.failure else "clean"
    return [*rows, ("ending", summary.ending), ("verdict", verdict)]


def _error_row(summary: Summary) -> tuple[str, str]:
    def words(mean: float, p99: float) -> str:
        return f"{mean * 1e3:.2f} mm mean, {p99 * 1e3:.2f} mm 99th percentile"

    if summary.true_tip:
        return "error", f"{words(summary.mean_error_m, summary.p99_error_m)} (true tip)"
    estimate = words(summary.estimated_mean_error_m, summary.estimated_p99_error_m)
    return "estimate", f"{estimate}, as the tracker believes; the true error was not measured"


def _render(columns: Columns, summary: Summary) -> str:
    header = columns.log.header
    start = columns.start
    when = datetime.fromtimestamp(start + header.clock_to_unix, timezone.utc)
    notes = "" if header.max_wind is None else f" The stated wind was {header.max_wind:g} m/s."
    notes += "" if columns.log.complete else " The log was cut short."
    events = "".join(
        f'<tr class="{escape(event.kind)}"><td>{event.time - start:.2f} s</td>'
        f"<td>{escape(event.name)}</td><td>{escape(event.detail)}</td></tr>"
        for event in columns.events
    )
    body = f"""\
<p>{when:%Y-%m-%d %H:%M} UTC, robot {escape(header.robot.name)}, {header.speed:g} m/s.{notes}</p>
{charts.table(summary_rows(summary))}
{"".join(_flight_charts(columns, start))}
<h2>Events</h2><table>{events}</table>
"""
    return charts.page(f"Flight: {header.name}", body)


def _flight_charts(columns: Columns, start: float) -> list[str]:
    """Returns the HTML of each chart. Times are counted from `start`, on the log's clock."""
    curve, ticks, steps = columns.log.curve, columns.ticks, columns.steps
    on_curve = np.where(steps["tracking"] > 0, 1.0, np.nan)  # NaN hides the other phases
    tick_times, step_times = ticks["time"] - start, steps["time"] - start
    span = (0.0, max([_MIN_TIME_SPAN, *tick_times[-1:]]))
    joints = zip(JOINT_NAMES, ticks["torque"].T, (GREEN, BLUE, ORANGE), strict=True)
    beams = zip(("width", "depth"), steps["beam"].T, (BLUE, ORANGE), strict=True)
    due_to_done = ticks["lateness"] + ticks["duration"]
    tip, error = ("tip", "Error") if columns.true_tip else ("estimated tip", "Estimated error")
    missed = joined(gap.points(curve) for gap in columns.gaps)

    drawing = [
        seen_on_wall(curve, "curve", outline_of(curve), GREY, 6),
        seen_on_wall(curve, "missed by the tool", missed, ORANGE, 6),
        seen_on_wall(curve, tip, steps["tip"] * on_curve[:, None], BLUE, 1.2),
    ]
    over_time = {
        f"{error}, mm": [
            Line(f"{tip} to curve", step_times, steps["error"] * on_curve * 1e3, BLUE)
        ],
        "Torques, N m": [Line(name, tick_times, y, colour, 0.7) for name, y, colour in joints],
        f"Beam choice, mean of {_BEAM_WINDOW} steps (0 is the law alone)": [
            Line(name, step_times, _moving_mean(y), colour) for name, y, colour in beams
        ],
        "Tick times, ms": [
            Line("from due to done", tick_times, due_to_done * 1e3, BLUE, 0.7),
            Line("in the tracker", step_times, steps["duration"] * 1e3, ORANGE, 0.7),
        ],
    }
    return [
        charts.chart("Tip against curve: height, m", ALONG_THE_WALL, drawing),
        *(charts.chart(title, "time, s", lines, span) for title, lines in over_time.items()),
    ]


def _moving_mean(values: Array) -> Array:
    count = min(_BEAM_WINDOW, len(values))
    return np.convolve(values, np.ones(count) / count, "same") if count else values
