"""The stages that end a flight: the escape from the wall, the landing and the release.

None of them starts again or waits on the vehicle's place, so each has a fixed deadline however
many faults follow the first.
"""

from dataclasses import dataclass

import numpy as np

from aeroctl.flight.faults import Fault, Response
from aeroctl.flight.manoeuvres import BaseMove
from aeroctl.flight.script import Script, Stage
from aeroctl.geometry import Array
from aeroctl.messages import Setpoint

ESCAPE_MOVE_TIME = 1.5  # s to back away from the wall
ESCAPE_TIME = 2.0  # s from the fault until the landing is requested; the arm folds in this time
_PUSH_TIME = 0.8  # s
_LAST_STOW_TIME = 1.0  # s to press the arm onto its stops after the tracker has folded it
_PARTING_TIME = 0.1  # s for which the last setpoint is repeated on a silent link
_FAILSAFE_RUN_TIME = 1.0  # s that PX4 flies on that setpoint, counting its time to stop
_LANDING_TIMEOUT = 120.0  # s


@dataclass(frozen=True)
class WayOut:
    """The move that takes the vehicle clear of the wall, as of the last pose that was trusted."""

    start: Array  # m, world frame
    goal: Array  # m, world frame
    push: Array  # m/s of velocity setpoint, away from the wall, that fades out during the move
    yaw: float  # rad
    reset_turn: float  # the autopilot's `Status.reset_turn` at that time


def end_after(script: Script, fault: Fault, way_out: WayOut) -> Stage:
    """Everything that follows a fault in flight."""
    try:
        if fault.response is Response.RELEASE:
            raise fault
        yield from _escape(script, fault, way_out)
        yield from land(script)
    except Fault as last:
        yield from release(script, last)


def _escape(script: Script, fault: Fault, way_out: WayOut) -> Stage:
    """Backs away and folds the arm. It raises the fault that rules out a commanded landing."""
    script.latch(fault)
    script.begin("escape")
    script.ending_begun = True
    script.stow(ESCAPE_TIME)
    start = Setpoint(way_out.start, np.zeros(3), way_out.yaw)
    move = BaseMove(start, way_out.goal, script.now, ESCAPE_MOVE_TIME)
    began, deadline = script.now, script.now + ESCAPE_TIME
    while script.now < deadline:
        if fault.response is Response.FAILSAFE:
            deadline = min(deadline, script.now + _PARTING_TIME)
            script.setpoint = _parting_setpoint(script, move, way_out)
        else:
            planned, fade = move.at(script.now), max(0.0, 1 - (script.now - began) / _PUSH_TIME)
            pushed = Setpoint(planned.position, planned.velocity + fade * way_out.push, planned.yaw)
            script.setpoint = pushed if script.frame_trusted else _turned(pushed, script, way_out)
        try:
            yield from script.next_tick()
        except Fault as further:
            if further.response is Response.RELEASE:
                raise
            script.latch(further)
            fault = fault if fault.response is Response.FAILSAFE else further
    if fault.response is Response.FAILSAFE:
        raise fault


def _turned(setpoint: Setpoint, script: Script, way_out: WayOut) -> Setpoint:
    """Only the velocity, turned with the autopilot's frame if its heading has been reset."""
    turn = script.status.reset_turn - way_out.reset_turn
    x, y, z = setpoint.velocity
    cos, sin = np.cos(turn), np.sin(turn)
    velocity = np.array([cos * x - sin * y, sin * x + cos * y, z])
    return Setpoint.of_velocity(velocity, setpoint.yaw + turn)


def _parting_setpoint(script: Script, move: BaseMove, way_out: WayOut) -> Setpoint:
    """A silent autopilot may still be listening. It keeps this setpoint until its failsafe."""
    left = way_out.goal - move.at(script.now).position
    return _turned(Setpoint(way_out.goal, left / _FAILSAFE_RUN_TIME, way_out.yaw), script, way_out)


def land(script: Script) -> Stage:
    """Has PX4 land where the vehicle is. It raises any fault that calls for a release."""
    script.begin("land")
    script.ending_begun = True
    script.stow(_LAST_STOW_TIME)
    script.monitor.allowed_modes, script.monitor.must_be_armed = ("Offboard", "Land"), False
    script.vehicle.request("land")
    status, asked_at, landing = script.status, script.now, False
    while status.armed and script.now - asked_at < _LANDING_TIMEOUT:
        landing = landing or status.mode == "Land"
        if landing:
            script.vehicle.request(None)
            script.setpoint = None
        else:
            script.raise_if_refused("land", asked_at)
            script.setpoint = script.setpoint and _at_rest(script.setpoint, script)
        try:
            yield from script.next_tick()
        except Fault as fault:
            if fault.response is Response.ESCAPE:
                script.latch(fault)
            # On the ground, PX4 disarms and returns to its earlier mode. That is no takeover.
            elif status.in_air or fault.name not in ("pilot_takeover", "px4_failsafe"):
                raise
    script.setpoint = None


def _at_rest(last: Setpoint, script: Script) -> Setpoint:
    if script.frame_trusted:
        return Setpoint(last.position, np.zeros(3), last.yaw)
    return Setpoint.of_velocity(np.zeros(3), np.nan)


def release(script: Script, fault: Fault) -> Stage:
    """Leaves the vehicle to the pilot or the autopilot, and sends it no more setpoints."""
    script.latch(fault)
    script.begin("released")
    script.vehicle.request(None)
    script.setpoint = None
    script.stow(ESCAPE_TIME)
    # An arm that cannot stow is held up, and a position source that is bad or that we forward is
    # looked after, until the vehicle is down or has long been silent. A further Ctrl-C ends the
    # second of these.
    status, stop_requests = script.status, script.stop_requests
    tends_source = script.has_bad_source or script.vehicle.mocap is not None
    while script.now - status.heard_at < _LANDING_TIMEOUT and (
        not script.may_go_limp
        or (tends_source and status.armed and script.stop_requests == stop_requests)
    ):
        yield
