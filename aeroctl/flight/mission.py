"""A whole flight as one script: enter offboard, arm, take off, track, land; and each way out.

The script is a generator that the loop advances once a tick. Every wait in it goes through
`_next_tick`, which raises the faults that change its course.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from aeroctl import _core
from aeroctl.arrays import Array
from aeroctl.flight.checks import place_finding
from aeroctl.flight.manoeuvres import BaseMove, Stowing, heading_of
from aeroctl.flight.protocols import Action, Clock, Joints, Pose, Setpoint, Vehicle
from aeroctl.flight.records import Event, Log, Step
from aeroctl.flight.tracking import Witness, take_step
from aeroctl.flight.watch import Fault, Watch
from aeroctl.flight.worker import Worker
from aeroctl.tracker import Tracker

SEARCH_MARGIN = 0.3  # of a period, kept back from the search for the guard and the sending
MAX_BUSY_TICKS = 4  # in a row without an answer from the tracker
_PRIMING = 0.5  # s of setpoints before offboard mode is asked for
_ANSWER_TIME, _BOOT_TIME = 5.0, 8.0  # s
_TAKE_OFF_TIME, _LANDING_TIME = 20.0, 120.0  # s of patience
_ESCAPE_DISTANCE, _ESCAPE_TIME, _PARTING_TIME = 0.6, 2.0, 0.1  # m, s, s
_HARMLESS_SHIFT, _HARMLESS_TURN = 0.03, 0.1  # m and rad
_BLIND_TIME = 0.25  # s without a fresh pose that a take-off survives
_FRESH = 0.15  # s: a pose older than this no longer says where the vehicle is

Script = Iterator[None]


class Mission:
    """After each `tick`, `torque`, `setpoint` and `tool` hold what to send."""

    def __init__(
        self,
        tracker: Tracker,
        vehicle: Vehicle,
        worker: Worker,
        clock: Clock,
        log: Log,
        witness: Witness = lambda: None,
    ) -> None:
        self._tracker, self._vehicle, self._worker = tracker, vehicle, worker
        self._clock, self._log, self._witness = clock, log, witness
        self._status = vehicle.status
        self._watch = Watch(vehicle.status)
        self._script = self._fly()
        self._stowing: Stowing | None = None  # in charge of the arm whenever the tracker is not
        self._stop: str | None = None
        self._turn_at_start = vehicle.status.reset_turn
        self._shift_at_start = vehicle.status.reset_shift
        self._now = self._gap = self._deadline = self._payload = self._posed_at = 0.0
        self._ticked = self._critic_failed = False
        self._known_angles = np.array(tracker.robot.arm.stow)
        self.robot = tracker.robot
        self.torque = np.zeros(3)
        self.setpoint: Setpoint | None = None
        self.tool = False
        self.stage = "start"
        self.faults: dict[str, str] = {}  # latched: each name, with its detail
        self.finished = False

    def stop(self, reason: str) -> None:
        """Retreat, stow and land. Safe in a signal handler."""
        self._stop = self._stop or reason

    @property
    def may_go_limp(self) -> bool:
        """A limp arm is safe only when it is stowed, or when the rotors are still."""
        stowed = self._stowing is not None and self._stowing.stowed()
        return stowed or not self._status.armed

    def tick(self, now: float, deadline: float, joints: Joints) -> None:
        self._gap = now - self._now if self._ticked else 0.0
        self._now, self._deadline, self._joints, self._ticked = now, deadline, joints, True
        self._known_angles = np.where(np.isfinite(joints.angles), joints.angles, self._known_angles)
        if self._fresh_pose():
            self._posed_at = now
        for notice in self._status.notices:
            self._log.add(Event(now, "notice", "px4", notice))
        self._status.notices.clear()
        if self._stop and self._stop not in self.faults:
            self._latch(Fault("stopped", "stop", self._stop))
        self.finished = next(self._script, True) is True
        if self._stowing:
            self.torque = self._stowing.step(joints, min(self._gap, 3 * self.robot.period))

    # The script

    def _fly(self) -> Script:
        self._stow(3.0)
        try:
            try:
                yield from self._enter()
                if not self._status.in_air:
                    yield from self._take_off()
                if not self._stop:
                    yield from self._track()
            except Fault as fault:
                yield from self._escape(fault)
            yield from self._land()
        except Fault as fault:
            yield from self._release(fault)

    def _enter(self) -> Script:
        """Offboard, then armed. Every setpoint until then is where the vehicle already is."""
        self._begin("enter")
        place = place_finding(self._tracker, self._status, self._joints.angles)
        if not place.passed:
            raise Fault("bad_start", "release", place.detail)
        self._watch.modes = (self._status.mode, "Offboard")
        started = self._now
        try:
            yield from self._stay_until(lambda: self._now - started > _PRIMING)
            yield from self._obtain("offboard", lambda: self._status.mode == "Offboard")
            self._watch.modes = ("Offboard",)
            if not self._status.armed:
                # PX4 may be only just booted. If it never gets ready, asking anyway tells why.
                yield from self._stay_until(lambda: self._ready_or_overdue(started))
            yield from self._obtain("arm", lambda: self._status.armed)
        except Fault as fault:
            raise Fault(fault.name, "release", fault.detail) from None
        self._watch.must_be_armed = True

    def _ready_or_overdue(self, started: float) -> bool:
        return self._status.can_arm or self._now - started > _BOOT_TIME

    def _stay_until(self, done: Callable[[], bool], *, stoppable: bool = True) -> Script:
        while True:
            if self._stop and stoppable:
                raise Fault("stopped", "release", self._stop)
            pose = self._fresh_pose()
            if pose is None:
                raise Fault("pose_lost", "release")
            self.setpoint = Setpoint(pose.position, np.zeros(3), heading_of(pose.attitude))
            if done():
                return
            yield from self._next_tick()

    def _obtain(self, action: Action, obtained: Callable[[], bool]) -> Script:
        if not obtained():
            self._vehicle.request(action)
            asked = self._now
            # A request may already have taken effect, so a stop waits to learn, and then lands.
            yield from self._stay_until(
                lambda: obtained() or self._unrefused(action, asked), stoppable=False
            )
            self._vehicle.request(None)

    def _unrefused(self, action: Action, asked: float) -> bool:
        refusal = self._vehicle.refusal()
        if refusal or self._now - asked > _ANSWER_TIME:
            raise Fault(
                f"{action}_refused", "release", refusal or "PX4 accepted it and did nothing"
            )
        return False

    def _take_off(self) -> Script:
        """Straight up, stowed, to the height at which the route begins."""
        self._begin("take-off")
        started = self._now
        while True:
            here = self._here()
            goal = np.array([*here.position[:2], self._tracker.route.base[0, 2]])
            move = BaseMove(here, goal, self._now)
            try:
                while not (move.done(self._now) and self._arrived(goal)):
                    if self._stop:
                        return
                    if self._now - started > move.duration + _TAKE_OFF_TIME:
                        raise Fault("take_off_failed", "escape", "the height was never reached")
                    if self._now - self._posed_at > _BLIND_TIME:
                        raise Fault("pose_lost", "escape")
                    self.setpoint = move.at(self._now)
                    yield from self._next_tick()
                return
            except Fault as fault:
                # PX4 often corrects its heading in the first climb. But once its position has
                # jumped, nobody can say where the wall is.
                shift = self._status.reset_shift - self._shift_at_start
                turn = abs(self._status.reset_turn - self._turn_at_start)
                if fault.name != "pose_jumped" or shift > _HARMLESS_SHIFT or turn > _HARMLESS_TURN:
                    raise

    def _arrived(self, goal: Array) -> bool:
        pose = self._fresh_pose()
        return pose is not None and self._status.in_air and abs(pose.position[2] - goal[2]) < 0.15

    def _track(self) -> Script:
        """Unstow, approach, track, retreat and stow: all of it the tracker's."""
        self._begin("approach")
        self._stowing, busy = None, 0
        while True:
            if not busy:
                assert self._status.pose is not None
                budget_ends = self._deadline - SEARCH_MARGIN * self.robot.period
                arguments = (self._joints, self._status.pose, self._stop, self._witness())
                self._worker.submit(
                    partial(take_step, self._tracker, *arguments, self._clock, budget_ends)
                )
            outcome = self._worker.outcome(self._deadline)
            busy = busy + 1 if outcome is None else 0
            if isinstance(outcome, Exception):
                raise Fault("planner_failed", "escape", repr(outcome))
            if busy >= MAX_BUSY_TICKS:
                raise Fault("planner_stalled", "escape")
            if outcome is not None:
                self._follow(outcome)
                if outcome.stowed:
                    return
            yield from self._next_tick()

    def _follow(self, step: Step) -> None:
        self._log.add(step)
        self._payload = step.payload
        planner = self._tracker.planner
        if planner and planner.critic_failed and not self._critic_failed:
            self._critic_failed = True
            self._log.add(Event(self._now, "notice", "critic_failed", "flying the nominal law"))
        for name in step.faults:
            if name in _core.FAULTS:
                self._latch(Fault(name, "stop"))
        if step.phase != "done":
            self._begin(step.phase)
        self.torque, self.tool = np.array(step.torque), step.tool and not self._stop
        self.setpoint = Setpoint(
            np.array(step.base_position), np.array(step.base_velocity), step.base_yaw
        )

    def _escape(self, fault: Fault) -> Script:
        """Backs off from wherever the vehicle is, never from an old target, and folds the arm."""
        while True:
            if fault.response == "release":
                raise fault
            self._latch(fault)
            self._begin("escape")
            self._stow(_ESCAPE_TIME)
            here = self._here()
            yaw = self._tracker.route.yaw + self._status.reset_turn - self._turn_at_start
            away = -_ESCAPE_DISTANCE * self._status.in_air * np.array([np.cos(yaw), np.sin(yaw), 0])
            move, started = BaseMove(here, here.position + away, self._now, _ESCAPE_TIME), self._now
            try:
                # A silent autopilot may yet hear: give it the goal, then fall silent.
                while fault.response == "leave" and self._now - started < _PARTING_TIME:
                    self.setpoint = move.at(np.inf)
                    yield from self._next_tick()
                while fault.response != "leave" and self._now - started < _ESCAPE_TIME + 1:
                    self.setpoint = move.at(self._now)
                    yield from self._next_tick()
            except Fault as next_fault:
                fault = next_fault
                continue
            if fault.response == "leave":
                raise fault
            return

    def _land(self) -> Script:
        self._begin("land")
        self._stow(1.0)
        self._watch.modes, self._watch.must_be_armed = ("Offboard", "Land"), False
        if self.setpoint:
            self.setpoint = Setpoint(self.setpoint.position, np.zeros(3), self.setpoint.yaw)
        self._vehicle.request("land")
        asked, landing = self._now, False
        while self._status.armed and self._now - asked < _LANDING_TIME:
            landing = landing or self._status.mode == "Land"
            if landing:
                self._vehicle.request(None)
                self.setpoint = None
            else:
                self._unrefused("land", asked)
            try:
                yield from self._next_tick()
            except Fault as fault:
                # PX4 is back in its earlier mode once it has disarmed, and that is no takeover.
                if fault.response in ("release", "leave") and self._status.in_air:
                    raise
                if fault.response == "escape":
                    self._latch(fault)
                    self.setpoint = self.setpoint and self._here()
        self.setpoint = None

    def _release(self, fault: Fault) -> Script:
        """The vehicle is the pilot's or the autopilot's now: nothing more is sent to it."""
        self._latch(fault)
        self._begin("released")
        self._vehicle.request(None)
        self.setpoint = None
        self._stow(_ESCAPE_TIME)
        # An arm that cannot stow is held up until the vehicle is down, or long past any news of it.
        while not self.may_go_limp and self._now - self._status.heard_at < _LANDING_TIME:
            yield

    # Its tools

    def _next_tick(self) -> Script:
        """Each fault is raised once, but for a jump of the pose, which outdates any setpoint."""
        yield
        found = self._watch.faults(self._now, self._gap, self._joints)
        fresh = [f for f in found if f.name not in self.faults or f.name == "pose_jumped"]
        for fault in fresh:
            if fault.response == "stop":
                self._latch(fault)
                self.stop(fault.name)
        grave = [fault for fault in fresh if fault.response != "stop"]
        if grave:
            raise grave[0]

    def _latch(self, fault: Fault) -> None:
        self.tool = False
        if fault.name not in self.faults:
            self.faults[fault.name] = fault.detail
            self._log.add(Event(self._now, "fault", fault.name, fault.detail))

    def _begin(self, stage: str) -> None:
        if stage != self.stage:
            self.stage = stage
            self._log.add(Event(self._now, "stage", stage))

    def _stow(self, seconds: float) -> Stowing:
        self.tool = False
        if self._stowing is None:
            self._stowing = Stowing(
                self.robot, self._known_angles, self.torque, self._payload, seconds
            )
        return self._stowing

    def _fresh_pose(self) -> Pose | None:
        pose = self._status.pose
        return pose if pose and abs(self._now - pose.time) < _FRESH else None

    def _here(self) -> Setpoint:
        """Where the vehicle is or, if that is not known, where it was last told to be."""
        pose = self._fresh_pose()
        assert self.setpoint is not None
        if pose is None:
            return Setpoint(self.setpoint.position, np.zeros(3), self.setpoint.yaw)
        return Setpoint(pose.position, np.zeros(3), heading_of(pose.attitude))
