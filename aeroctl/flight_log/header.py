"""Builds the header that opens a log."""

import time
from importlib.metadata import version

from aeroctl.flight_log.records import LOG_FORMAT, Header
from aeroctl.robots.description import Robot
from aeroctl.tracker import Tracker
from aeroctl.tuning import Tuning


def header_of(subject: Tracker | Robot, name: str, now: float, *, simulated: bool) -> Header:
    """For a tracker's flight or a robot's bench run. `now` is the time on the flight's clock."""
    name = name.encode(errors="replace").decode()  # a file's name need not be UTF-8
    opening = (LOG_FORMAT.version, version("aeroctl"), name, time.time() - now)
    if isinstance(subject, Robot):
        return Header(
            *opening, subject, Tuning(), [], [], speed=0.0, planned=False, simulated=simulated
        )
    return Header(
        *opening,
        subject.robot,
        subject.tuning,
        strokes=[stroke.tolist() for stroke in subject.curve.strokes],
        normal=subject.curve.normal.tolist(),
        speed=float(subject.speed),
        planned=subject.policy is not None and subject.beam != "nominal",
        simulated=simulated,
        max_wind=subject.route.wind.speed,
    )
