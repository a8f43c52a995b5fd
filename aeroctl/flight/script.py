"""What the loop runs: a script of stages, with each tick's inputs, outputs and faults."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from math import inf

import numpy as np

from aeroctl.flight.faults import FAULTS, Fault, Response
from aeroctl.flight.manoeuvres import Stowing
from aeroctl.flight.protocols import Action, Vehicle
from aeroctl.flight.safety.bad_source import BadSourcePolicy
from aeroctl.flight.safety.monitor import Monitor
from aeroctl.flight_log.records import Event, Log
from aeroctl.geometry import heading_of
from aeroctl.measurements import Measurement
from aeroctl.messages import ArmCommand, Joints, Pose, Setpoint
from aeroctl.robots.description import Robot

LIMP = ArmCommand(np.zeros(3))  # a position servo keeps its goal, and only `Arm.disable` frees it
_ANSWER_TIME = 5.0  # s that the autopilot has to do what it was asked
_RESTORE_TIME = 1.0  # s to wait at the end for the autopilot to use its position source again
_MAX_POSE_AGE = 0.15  # s; an older pose no longer says where the vehicle is
_MAX_POSE_GAP = 0.06  # s without a new pose, after which PX4's frame may have moved unseen
_MAX_STOWING_STEP = 3  # periods, so that the arm's target does not jump after a stall

# A stage is a generator that yields once in each tick.
Stage = Iterator[None]


class Script(ABC):
    """A mission or a bench run.

    After each `tick`, the loop sends on `arm_command`, `setpoint` and `tool`.
    """

    def __init__(self, robot: Robot, vehicle: Vehicle, log: Log) -> None:
        self.robot, self.vehicle, self.log = robot, vehicle, log
        self.status, self.monitor = vehicle.status, Monitor(vehicle.status, robot)

        self.now = 0.0
        self.deadline = 0.0  # when the next tick is due
        self.pose_seen_at = 0.0  # the last tick that had a fresh pose
        self.measurements: list[Measurement] = []  # those that came for this tick
        self._gap = 0.0  # s since the last tick
        self._ticked = False
        self._known_angles = np.array(robot.arm.stow)  # each joint's last good reading

        self.arm_command = LIMP
        self.setpoint: Setpoint | None = None
        self.tool = False

        self.stage = "start"
        self.stowing: Stowing | None = None  # drives the arm whenever the tracker does not
        self.payload = 0.0  # kg at the tip, as last estimated
        self.stop_reason: str | None = None
        self.stop_requests = 0
        self.faults: dict[str, str] = {}  # the name and detail of each fault so far
        self.frame_trusted = True  # until a fault casts doubt on PX4's positions
        self.ending_begun = False  # whether an escape or a landing of ours has begun
        self.bad_source, self._source_in_use = BadSourcePolicy(), True
        self.finished = False
        self._stages_ended_at = inf
        self._stages = self._run()

    @abstractmethod
    def _run(self) -> Stage:
        """All the stages, from the first tick to the last."""

    def tick(self, now: float, deadline: float, joints: Joints) -> None:
        self.deadline = deadline
        self._read_inputs(now, joints)
        if next(self._stages, True) is True:
            self._stages_ended_at = min(self._stages_ended_at, now)
        self.finished = self._switch_source() and now >= self._stages_ended_at
        if self.setpoint and self.blind:
            self.setpoint = Setpoint.of_velocity(self.setpoint.velocity, self.setpoint.yaw)
        if self.stowing:
            dt = min(self._gap, _MAX_STOWING_STEP * self.robot.period)
            self.arm_command = self.stowing.step(joints, dt)

    def stop(self, reason: str) -> None:
        """Asks for a retreat and a landing. A signal handler may call this."""
        self.stop_reason = self.stop_reason or reason
        self.stop_requests += 1

    @property
    def blind(self) -> bool:
        """Whether PX4's frame could have moved just now without our seeing it."""
        return self.now - self.status.pose_heard_at > _MAX_POSE_GAP or not self.fresh_pose()

    @property
    def has_bad_source(self) -> bool:
        """Whether our ending has met a position source that the autopilot should not trust."""
        return self.ending_begun and "pose_rejected" in self.faults

    def _switch_source(self) -> bool:
        """Keeps a bad source off as needed, and on at the end. Returns whether that is settled."""
        if not self.has_bad_source:
            return True
        rejected, ended_for = self.monitor.pose_quality.rejected, self.now - self._stages_ended_at
        use = ended_for >= 0 or self.bad_source.use_source(self.now, self.status, rejected=rejected)
        if use != self._source_in_use:
            self._source_in_use = use
            words = "PX4 uses motion capture again" if use else "PX4 flies without motion capture"
            self.log.add(Event(self.now, "notice", "position source", words))
        confirmed = self.vehicle.use_position_source(use)
        if not confirmed and ended_for >= _RESTORE_TIME:
            self.latch(Fault("source_left_off", "load px4.params again before any flight"))
            return True
        return confirmed

    @property
    def ending(self) -> str:
        """How it ended: "landed", or "released" if the vehicle was left to PX4 or the pilot."""
        return "released" if self.stage == "released" or self.status.armed else "landed"

    @property
    def may_go_limp(self) -> bool:
        """A limp arm is safe only when it is stowed, or when the rotors are still."""
        stowed = self.stowing is not None and self.stowing.stowed()
        return stowed or not self.status.armed

    def _read_inputs(self, now: float, joints: Joints) -> None:
        self._gap = now - self.now if self._ticked else 0.0
        self.now, self.joints, self._ticked = now, joints, True
        self._known_angles = np.where(np.isfinite(joints.angles), joints.angles, self._known_angles)
        if self.fresh_pose():
            self.pose_seen_at = now
        for notice in self.status.notices:
            self.log.add(Event(now, "notice", "px4", notice))
        self.status.notices.clear()
        if mocap := self.vehicle.mocap:
            self.measurements = mocap.take()
            for notice in mocap.notices():
                self.log.add(Event(now, "notice", "mocap", notice))
        # A stop that a fault caused is already logged under that fault's name.
        if self.stop_reason and self.stop_reason not in self.faults:
            self.latch(Fault("stopped", self.stop_reason))

    def raise_if_refused(self, action: Action, asked_at: float) -> None:
        refusal = self.vehicle.refusal()
        if refusal or self.now - asked_at > _ANSWER_TIME:
            raise Fault(f"{action}_refused", refusal or "PX4 accepted it and did nothing")

    def next_tick(self) -> Stage:
        """Waits for the next tick, and raises the most severe new fault that ends this stage."""
        yield
        found = self.monitor.faults(self.now, self._gap, self.joints)
        # PX4 may show that it has no pose before the tracker does, and the marker is the cause.
        if self.vehicle.mocap and (cause := self.vehicle.mocap.base_problem()):
            found = [Fault("marker_lost", cause) if f.name == "pose_lost" else f for f in found]
        new = [f for f in found if f.name not in self.faults]
        for fault in new:
            self.frame_trusted &= not FAULTS[fault.name].blinds
            if fault.response is Response.RETREAT:
                self.latch(fault)
                self.stop(fault.name)
        for fault in new:
            if fault.response is not Response.RETREAT:
                raise fault

    def latch(self, fault: Fault) -> None:
        """Turns the tool off, and records the fault if it is new."""
        self.tool = False
        self.frame_trusted &= not FAULTS[fault.name].blinds
        if fault.name not in self.faults:
            self.faults[fault.name] = fault.detail
            self.log.add(Event(self.now, "fault", fault.name, fault.detail))

    def begin(self, stage: str) -> None:
        if stage != self.stage:
            self.stage = stage
            self.log.add(Event(self.now, "stage", stage))

    def stow(self, seconds: float) -> Stowing:
        """Turns the tool off and starts to fold the arm, unless it is folding already."""
        self.tool = False
        if self.stowing is None:
            self.stowing = Stowing(
                self.robot, self._known_angles, self.arm_command, self.payload, seconds
            )
        return self.stowing

    def fresh_pose(self) -> Pose | None:
        pose = self.status.pose
        return pose if pose and abs(self.now - pose.time) < _MAX_POSE_AGE else None

    def hover_setpoint(self) -> Setpoint:
        """At rest where the vehicle is or, if that is not known, where it was last sent."""
        if pose := self.fresh_pose():
            return Setpoint(pose.position, np.zeros(3), heading_of(pose.attitude))
        assert self.setpoint is not None
        return Setpoint(self.setpoint.position, np.zeros(3), self.setpoint.yaw)
