"""Every fault that can end a flight or a bench run, with its cause and the response to it."""

from dataclasses import dataclass
from enum import Enum


class Response(Enum):
    """How a flight ends. Each value is the manual's description.

    Before the vehicle is armed, every fault releases it.
    """

    RETREAT = "the tracker retreats and stows the arm, and PX4 lands"
    ESCAPE = "the vehicle backs away without the tracker, the arm stows, and PX4 lands"
    FAILSAFE = "a last setpoint leads away from the wall, the arm stows, and PX4's failsafe lands"
    RELEASE = "nothing more is sent to PX4, and the arm stows"
    FOLD = "the arm folds"
    CUT_TORQUE = "the torque is cut, and the arm drops"


@dataclass(frozen=True)
class FaultType:
    response: Response
    cause: str
    blinds: bool = False  # whether no position in PX4's frame can be trusted afterwards


FAULTS = {
    # Found by the tracker.
    "clock_fault": FaultType(Response.ESCAPE, "the observations' times jump, or are bad for 0.4 s"),
    "joints_lost": FaultType(Response.ESCAPE, "the joint readings are bad for 0.4 s"),
    "pose_lost": FaultType(
        Response.ESCAPE,
        "the pose is missing, late, frozen or implausible for 0.4 s, or PX4 is dead reckoning",
        blinds=True,
    ),
    "estimator_diverged": FaultType(Response.ESCAPE, "the tracker's estimate is no longer finite"),
    "wall_clearance": FaultType(
        Response.ESCAPE, "a rotor is about to come within 3 cm of the wall"
    ),
    "out_of_reach": FaultType(Response.ESCAPE, "the curve is at the arm's full length"),
    "tracking_lost": FaultType(Response.ESCAPE, "the tip is 20 mm off the curve for 0.3 s"),
    "not_settled": FaultType(Response.ESCAPE, "the approach is 15 s overdue"),
    "contact": FaultType(Response.ESCAPE, "something holds the tip back from the wall for 0.25 s"),
    "wind_limit": FaultType(
        Response.ESCAPE,
        "the wind is over what was stated, or too strong for the yaw authority or the clearance",
    ),
    "marker_lost": FaultType(
        Response.ESCAPE,
        "the base's marker is hidden, late, frozen or implausible for 0.4 s",
        blinds=True,
    ),
    "tip_marker_wrong": FaultType(
        Response.ESCAPE, "the tip's marker is seen away from the tip for 1 s"
    ),
    "arm_ringing": FaultType(Response.ESCAPE, "the arm rings even at the laws' lowest gains"),
    # Found by the monitor and the mission.
    "stopped": FaultType(Response.RETREAT, "Ctrl-C, a similar signal, or a call of Tracker.stop"),
    "low_battery": FaultType(Response.RETREAT, "the battery is under 20%"),
    "pose_jumped": FaultType(
        Response.ESCAPE, "PX4's pose jumps, with or without an announced reset", blinds=True
    ),
    "pose_rejected": FaultType(
        Response.ESCAPE, "PX4's position source disagrees with its IMU", blinds=True
    ),
    "pose_uncertain": FaultType(
        Response.ESCAPE,
        "PX4's position has a standard deviation over a quarter of the standoff, or one that has "
        "doubled and is over a tenth",
        blinds=True,
    ),
    "left_volume": FaultType(Response.ESCAPE, "the vehicle is about to leave the flight volume"),
    "guardian_lost": FaultType(Response.RETREAT, "the guardian's process ends"),
    "loop_stalled": FaultType(
        Response.ESCAPE, "the loop does not tick for 0.11 s, and the guardian takes over"
    ),
    "process_died": FaultType(
        Response.ESCAPE, "the loop is killed or raises an exception, and the guardian takes over"
    ),
    "servo_silent": FaultType(Response.ESCAPE, "a servo does not answer for 5 ticks"),
    "servo_error": FaultType(
        Response.ESCAPE, "a servo reports a hardware error, or its driver raises"
    ),
    "planner_stalled": FaultType(Response.ESCAPE, "the tracker does not answer for 4 ticks"),
    "planner_failed": FaultType(Response.ESCAPE, "the tracker raises an exception"),
    "take_off_failed": FaultType(Response.ESCAPE, "the take-off is 20 s overdue"),
    "link_lost": FaultType(Response.FAILSAFE, "nothing is heard from PX4 for 0.3 s"),
    "loop_hung": FaultType(
        Response.RELEASE,
        "neither loop nor guardian ticks for 0.35 s, so PX4 may be in its failsafe",
    ),
    "kill_switch": FaultType(
        Response.RELEASE, "the kill switch is on, or PX4 terminates the flight"
    ),
    "pilot_takeover": FaultType(Response.RELEASE, "the pilot changes the mode"),
    "px4_failsafe": FaultType(Response.RELEASE, "PX4 leaves Offboard mode by itself"),
    "disarmed": FaultType(Response.RELEASE, "the vehicle is disarmed"),
    "bad_start": FaultType(
        Response.RELEASE, "the vehicle's place or the arm's pose is no longer fit to start from"
    ),
    "source_left_off": FaultType(
        Response.RELEASE,
        "after a rejected source, PX4 does not confirm that it uses motion capture again",
    ),
    "torque_left_on": FaultType(
        Response.RELEASE, "at the end, a position servo does not confirm that its torque is off"
    ),
    "offboard_refused": FaultType(Response.RELEASE, "PX4 does not enter Offboard mode"),
    "arm_refused": FaultType(Response.RELEASE, "PX4 does not arm"),
    "land_refused": FaultType(Response.RELEASE, "PX4 does not enter Land mode"),
    # Found in a bench run.
    "armed": FaultType(Response.FOLD, "the vehicle is armed"),
    "not_following": FaultType(Response.FOLD, "a joint is 0.6 rad from its target"),
    "runaway": FaultType(Response.CUT_TORQUE, "a joint turns faster than 4 rad/s"),
    "not_stowed": FaultType(Response.CUT_TORQUE, "folding the arm is 2 s overdue"),
}


@dataclass(frozen=True)
class Fault(Exception):
    """One occurrence of a fault in `FAULTS`."""

    name: str
    detail: str = ""

    @property
    def response(self) -> Response:
        return FAULTS[self.name].response
