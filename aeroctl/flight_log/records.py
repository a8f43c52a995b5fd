"""The records of a flight log.

Units are SI and the world's z is up. A number that is not finite is stored as null.
"""

import math
from typing import TYPE_CHECKING, Any, Protocol

import msgspec
import numpy as np

from aeroctl.files.versions import Format
from aeroctl.flight_log.upgrades import UPGRADES
from aeroctl.geometry import Array
from aeroctl.measurements import Imu, MarkerPose, TipPosition
from aeroctl.messages import ArmCommand, Command, Observation, Phase
from aeroctl.robots.description import ROBOT_FORMAT, Robot
from aeroctl.tuning import Tuning

if TYPE_CHECKING:  # the log writer's process starts sooner without it
    from aeroctl.tracker import Tracker

Numbers = list[float | None]


class Header(msgspec.Struct):
    """Everything but the policy that is needed to build the same tracker again."""

    format_version: int
    aeroctl_version: str
    name: str
    clock_to_unix: float  # s; added to any time in the log, it gives Unix time
    robot: Robot
    tuning: Tuning
    strokes: list[list[list[float]]]  # empty in a bench run
    normal: list[float]
    speed: float
    planned: bool  # whether a learned planner was asked for
    simulated: bool = False  # whether the arm was a simulated one
    logs_ending: bool = True  # whether a whole flight closes with an "end" event
    max_wind: float | None = None  # m/s, if one was stated


LOG_FORMAT = Format(Header, UPGRADES, embedded={"robot": ROBOT_FORMAT})


class Tick(msgspec.Struct, gc=False):
    """One turn of the loop."""

    time: float  # when it was due
    lateness: float  # s by which it started late
    duration: float  # s of real time, also under a simulated clock
    stage: str
    joints: Numbers
    torque: list[float]  # sent to the servos at the next tick
    setpoint: Numbers | None  # position, velocity, yaw, each null if left free; null if none sent
    tool: bool  # as sent
    goal_angles: list[float] | None = None  # sent with that torque, only to position servos


class _MarkerPose(msgspec.Struct, tag="marker_pose", gc=False):
    time: float | None
    position: Numbers
    attitude: Numbers


class _TipPosition(msgspec.Struct, tag="tip_position", gc=False):
    time: float | None
    position: Numbers


class _Imu(msgspec.Struct, tag="imu", gc=False):
    time: float | None
    specific_force: Numbers
    body_rates: Numbers


_STORED_AS: dict[type, Any] = {MarkerPose: _MarkerPose, TipPosition: _TipPosition, Imu: _Imu}
_READ_AS = {stored: kind for kind, stored in _STORED_AS.items()}


class Reading(msgspec.Struct, gc=False, kw_only=True):
    """An observation. A bench run logs these, with a null pose if it has none."""

    time: float
    joints: Numbers
    joint_rates: Numbers
    pose_time: float | None
    position: Numbers
    attitude: Numbers
    velocity: Numbers
    body_rates: Numbers
    measurements: list[_MarkerPose | _TipPosition | _Imu] = []

    @staticmethod
    def of(observation: Observation) -> "Reading":
        return Reading(**_plain_observation(observation))

    def observation(self) -> Observation:
        measurements = [
            _READ_AS[type(stored)](**_arrays(stored, stored.__struct_fields__))
            for stored in self.measurements
        ]
        return Observation(**_arrays(self, _OBSERVED), measurements=measurements)


_OBSERVED = Reading.__struct_fields__[:-1]


def _arrays(record: msgspec.Struct, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: np.array(getattr(record, name), float) for name in names}


def _plain(source: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: np.asarray(getattr(source, name)).tolist() for name in names}


def _plain_observation(observation: Observation) -> dict[str, Any]:
    fields = _plain(observation, _OBSERVED)
    kinds = [(_STORED_AS[type(each)], each) for each in observation.measurements or ()]
    fields["measurements"] = [kind(**_plain(each, kind.__struct_fields__)) for kind, each in kinds]
    return fields


class Step(Reading, gc=False, kw_only=True):
    """One call of the tracker: its observation, its command and its estimates."""

    stop: str | None  # the reason, in every step after the tracker was stopped

    torque: list[float]
    base_position: list[float]
    base_velocity: list[float]
    base_yaw: float
    tool: bool
    phase: Phase
    faults: tuple[str, ...]
    beam: tuple[int, int]
    stowed: bool

    route_time: float  # s along the route
    payload: float  # as estimated, kg
    tip: Numbers  # as estimated
    error: float | None  # as estimated: from that tip to the curve
    true_tip: list[float] | None  # only from a simulator
    true_error: float | None
    duration: float  # s that the call took
    goal_angles: list[float] | None = None  # only for position servos

    def arm_command(self) -> ArmCommand:
        goals = None if self.goal_angles is None else np.array(self.goal_angles)
        return ArmCommand(np.array(self.torque), goals)

    @staticmethod
    def of_tracker(
        tracker: "Tracker",
        observation: Observation,
        command: Command,
        stop: str | None,
        true_tip: Array | None,
        duration: float,
    ) -> "Step":
        """The record of the step that the tracker has just taken."""
        kernel = tracker.kernel

        def error_of(point: Array | None) -> float | None:
            if point is None or not kernel.engaged:
                return None
            return math.hypot(*kernel.path_error(point).tolist())

        tip = kernel.tip
        return Step(
            **_plain_observation(observation),
            stop=stop,
            torque=command.torque.tolist(),
            base_position=command.base_position.tolist(),
            base_velocity=command.base_velocity.tolist(),
            base_yaw=command.base_yaw,
            tool=command.tool,
            phase=command.phase,
            faults=command.faults,
            beam=command.beam,
            stowed=command.stowed,
            route_time=kernel.route_time,
            payload=kernel.payload,
            tip=tip.tolist(),
            error=error_of(tip),
            true_tip=None if true_tip is None else true_tip.tolist(),
            true_error=error_of(true_tip),
            duration=duration,
            goal_angles=None if command.goal_angles is None else command.goal_angles.tolist(),
        )


class Event(msgspec.Struct, gc=False):
    """A new stage, a fault, a notice, a simulator's first collision, or how the flight ended."""

    time: float
    kind: str  # "stage", "fault", "notice", "strike" or "end"
    name: str
    detail: str = ""


Entry = Tick | Reading | Event
TOPICS: dict[str, Any] = {"/tick": Tick, "/step": Step, "/event": Event, "/reading": Reading}


class Log(Protocol):
    """Where a flight puts its records."""

    def add(self, entry: Entry) -> None:
        """Must neither block nor raise, because the loop calls it."""
