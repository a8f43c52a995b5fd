"""A whole flight along a curve: enter, take off, track and land, and each way of ending early."""

from collections.abc import Callable
from functools import partial

import numpy as np

from aeroctl.flight.entry import enter
from aeroctl.flight.faults import FAULTS, Fault
from aeroctl.flight.manoeuvres import BaseMove
from aeroctl.flight.protocols import Vehicle
from aeroctl.flight.safety.endings import WayOut, end_after, land, release
from aeroctl.flight.safety.fence import Fence
from aeroctl.flight.script import Script, Stage
from aeroctl.flight.worker import Worker, step_tracker
from aeroctl.flight_log.records import Event, Log, Step
from aeroctl.geometry import Array, heading_of
from aeroctl.measurements import Measurement
from aeroctl.messages import Command, Joints, Observation, Pose, Setpoint
from aeroctl.routing.route import RETREAT_DISTANCE
from aeroctl.tracker import Tracker

SEARCH_MARGIN = 0.3  # of a period, which the beam search leaves for the guard and for sending
MAX_BUSY_TICKS = 4  # in a row without an answer from the tracker

_FIRST_STOW_TIME = 3.0  # s to fold the arm, which may be unfolded when a hover is taken over
_TAKE_OFF_TIMEOUT = 20.0  # s beyond the planned climb
_TAKE_OFF_BLIND_TIME = 0.25  # s without a fresh pose that a take-off survives
_BRAKING_GAIN = 1.5  # m/s of setpoint away from the wall, for each m/s towards it
_MAX_PUSH = 1.0  # m/s
_HEIGHT_TOLERANCE = 0.15  # m, within which the take-off has arrived
_HARMLESS_SHIFT = 0.03  # m that PX4's position may be reset by during the take-off
_HARMLESS_TURN = 0.1  # rad that its heading may be reset by

# Gives the simulator's true tip at the last joint reading. It goes only into the log.
TrueTipSource = Callable[[], Array | None]


class TrackingMission(Script):
    def __init__(
        self,
        tracker: Tracker,
        vehicle: Vehicle,
        worker: Worker,
        log: Log,
        true_tip: TrueTipSource = lambda: None,
    ) -> None:
        super().__init__(tracker.robot, vehicle, log)
        self.tracker = tracker
        self._worker, self._true_tip = worker, true_tip
        self._turn_at_start, self._shift_at_start = self.status.reset_turn, self.status.reset_shift
        self._noticed: set[str] = set()
        if tracker.volume:
            self.monitor.fence = Fence(tracker.volume, tracker.robot, tracker.route.wind)
        # The last pose that could be trusted, with the summed turn and the setpoint at that time.
        self._trusted: tuple[Pose, float, Setpoint | None] | None = None

    def tick(self, now: float, deadline: float, joints: Joints) -> None:
        # Any thread may have stopped the tracker.
        if (reason := self.tracker.stop_reason) and not self.stop_reason:
            self.stop(reason)
        super().tick(now, deadline, joints)
        if self.stage not in ("escape", "land"):
            self._remember_pose()

    def _remember_pose(self) -> None:
        first = self._trusted is None
        if self.status.pose and (first or (self.frame_trusted and not self.blind)):
            self._trusted = self.status.pose, self.status.reset_turn, self.setpoint

    def _run(self) -> Stage:
        self.stow(_FIRST_STOW_TIME)
        try:
            yield from enter(self, self.tracker)
        except Fault as fault:
            yield from release(self, fault)
            return
        try:
            if not self.status.in_air:
                yield from self._take_off()
            if not self.stop_reason:
                yield from self._track()
        except Fault as fault:
            yield from end_after(self, fault, self.way_out())
            return
        try:
            yield from land(self)
        except Fault as fault:
            yield from release(self, fault)

    def _take_off(self) -> Stage:
        """Climbs straight up with the arm stowed, to the height at which the route begins."""
        self.begin("take-off")
        started = self.now
        self.bad_source.ground_height = self.hover_setpoint().position[2]
        while True:
            try:
                yield from self._climb(started)
                return
            except Fault as fault:
                # PX4 often corrects its heading in the first climb, which then starts again. After
                # a larger jump, nobody can say where the wall is.
                shift = self.status.reset_shift - self._shift_at_start
                turn = abs(self.status.reset_turn - self._turn_at_start)
                if fault.name != "pose_jumped" or shift > _HARMLESS_SHIFT or turn > _HARMLESS_TURN:
                    raise
                self.frame_trusted = True

    def _climb(self, started: float) -> Stage:
        here, height = self.hover_setpoint(), self.tracker.route.base[0, 2]
        move = BaseMove(here, np.array([*here.position[:2], height]), self.now)
        while not (self.stop_reason or (move.done(self.now) and self._is_at_height(height))):
            if self.now - started > move.duration + _TAKE_OFF_TIMEOUT:
                raise Fault("take_off_failed", "the height was never reached")
            if self.now - self.pose_seen_at > _TAKE_OFF_BLIND_TIME:
                raise Fault("pose_lost")
            self.setpoint = move.at(self.now)
            yield from self.next_tick()

    def _is_at_height(self, height: float) -> bool:
        pose = self.fresh_pose()
        if pose is None or not self.status.in_air:
            return False
        return bool(abs(pose.position[2] - height) < _HEIGHT_TOLERANCE)

    def _track(self) -> Stage:
        """Lets the tracker unfold the arm, approach, track, retreat and stow."""
        self.begin("approach")
        self.stowing, busy_ticks = None, 0
        waiting: list[Measurement] = []
        while True:
            waiting += self.measurements
            if not busy_ticks:
                self._submit_step(waiting)
                waiting = []
            outcome = self._worker.outcome(self.deadline)
            busy_ticks = busy_ticks + 1 if outcome is None else 0
            if isinstance(outcome, Exception):
                raise Fault("planner_failed", repr(outcome))
            if busy_ticks >= MAX_BUSY_TICKS:
                raise Fault("planner_stalled")
            if outcome is not None:
                command, step = outcome
                self._obey(command, step)
                if command.stowed:
                    return
            yield from self.next_tick()

    def _submit_step(self, measurements: list[Measurement]) -> None:
        assert self.status.pose is not None
        job = partial(
            step_tracker,
            self.tracker,
            Observation.of(self.joints, self.status.pose, measurements),
            self.stop_reason,
            self._true_tip(),
            partial(self._worker.time_left, self.deadline - SEARCH_MARGIN * self.robot.period),
        )
        self._worker.submit(job)

    def _obey(self, command: Command, step: Step) -> None:
        self.log.add(step)
        self.payload = step.payload
        planner = self.tracker.planner
        if planner and planner.critic_failed:
            self._notice_once("critic_failed", "flying the nominal law")
        if self.tracker.kernel.rang:
            self._notice_once("ringing", "flying at lower gains; give the arm's true stiffness")
        # The tracker also lists a stop, with its reason.
        if faults := [Fault(name, FAULTS[name].cause) for name in command.faults if name in FAULTS]:
            for fault in faults:
                self.latch(fault)
            raise faults[0]
        if command.phase != "done":
            self.begin(command.phase)
        self.arm_command, self.setpoint = command.arm, command.setpoint
        self.tool = command.tool and not self.stop_reason

    def _notice_once(self, name: str, detail: str) -> None:
        if name not in self._noticed:
            self._noticed.add(name)
            self.log.add(Event(self.now, "notice", name, detail))

    def way_out(self) -> WayOut:
        """From the last trusted pose to where the route's base would be when backed off."""
        self._remember_pose()
        assert self._trusted is not None  # there is no flight without a pose
        route, (pose, turn, target) = self.tracker.route, self._trusted
        row = min(round(self.tracker.kernel.route_time / route.period), len(route.yaw) - 1)
        yaw = float(route.yaw[row])
        away = -np.array([np.cos(yaw), np.sin(yaw), 0])
        distance = RETREAT_DISTANCE + (route.base[row] - pose.position) @ away
        goal = pose.position + max(distance, 0) * self.status.in_air * away
        if self.monitor.fence and self.status.in_air:
            goal = self.monitor.fence.nearest_inside(goal, pose.attitude)
        # Where wind has pushed the vehicle towards the wall, the autopilot must keep pushing back.
        pushed = np.nan_to_num(((target or pose).position - pose.position) @ away)
        start = pose.position + max(pushed, 0) * away
        # It must also keep the tracker's lean into the wind, and brake a motion towards the wall.
        lean = max(target.velocity @ away, 0) if target else 0
        closing = max(-pose.velocity @ away, 0)
        push = min(lean + _BRAKING_GAIN * closing, _MAX_PUSH) * self.status.in_air * away
        return WayOut(start, goal, push, heading_of(pose.attitude), turn)
