"""A bench run: the arm unfolds, swings and folds while the vehicle stands unarmed."""

from itertools import chain

import numpy as np

from aeroctl import _core
from aeroctl.flight.bench.motion import BenchMotion
from aeroctl.flight.faults import FAULTS, Fault, Response
from aeroctl.flight.preflight import bench_finding
from aeroctl.flight.protocols import Vehicle
from aeroctl.flight.script import LIMP, Script, Stage
from aeroctl.flight_log.records import Log, Reading
from aeroctl.messages import ArmCommand, Observation, Pose
from aeroctl.robots.description import JOINT_NAMES, Robot

UNFOLD_TIME = 4.0  # s
FOLD_TIME = 3.0  # s
_FOLD_TIMEOUT = 2.0  # s beyond that
_MAX_ERROR = 0.6  # rad between a joint and its target
_MAX_RATE = 4.0  # rad/s
_REMEDY = "check its direction, zero offset and torque constant, and the masses"
_UNKNOWN_POSE = Pose(np.nan, *(np.full(size, np.nan) for size in (3, 4, 3, 3)))


class BenchRun(Script):
    """It sends the autopilot no setpoint and no request, and it keeps the tool off."""

    def __init__(self, robot: Robot, vehicle: Vehicle, log: Log, motion: BenchMotion) -> None:
        super().__init__(robot, vehicle, log)
        self._motion = motion

    @property
    def ending(self) -> str:
        return "stowed" if self.stowing else "limp"

    def _run(self) -> Stage:
        ready = bench_finding(self.robot, self.status, self.joints.angles)
        if not ready.passed:
            self.latch(Fault("bad_start", ready.detail))
            return
        try:
            yield from self._swing()
        except Fault as fault:
            self.latch(fault)
            # A control law that makes a joint run away cannot be trusted to fold the arm either.
            if fault.response is Response.CUT_TORQUE:
                self.arm_command = LIMP
                return
        yield from self._fold()

    def _swing(self) -> Stage:
        self.begin("swing")
        motion, period = self._motion, self.robot.period
        drive = _core.JointDrive(self.robot, self.arm_command.torque, 0)
        unfold = _core.TauTrajectory(self.joints.angles, motion.targets[0, 0], UNFOLD_TIME)
        unfolding = ((unfold.at(time), np.zeros(3)) for time in np.arange(0, UNFOLD_TIME, period))
        for target, extra in chain(unfolding, zip(motion.targets, motion.torques, strict=True)):
            if self.stop_reason:
                return
            if self.status.armed:
                raise Fault("armed", "the vehicle was armed during the run")
            if runaway := self._runaway():
                raise runaway
            joints = self.joints
            errors = np.abs(joints.angles - target[0])
            if (errors > _MAX_ERROR).any():
                joint = int(np.nanargmax(errors))
                found = f"the {JOINT_NAMES[joint]} is {errors[joint]:.1f} rad from its target"
                raise Fault("not_following", f"{found}; {_REMEDY}")
            pose = self.fresh_pose() or _UNKNOWN_POSE
            self.log.add(Reading.of(Observation.of(joints, pose, self.measurements)))
            self.arm_command = ArmCommand(
                *drive.step(joints.angles, joints.rates, target, extra, period, False)
            )
            try:
                yield from self.next_tick()
            except Fault as fault:
                if not FAULTS[fault.name].blinds:  # a bench run does not steer by the pose
                    raise

    def _fold(self) -> Stage:
        self.begin("fold")
        stowing, began = self.stow(FOLD_TIME), self.now
        while not stowing.stowed():
            if (runaway := self._runaway()) or self.now - began > FOLD_TIME + _FOLD_TIMEOUT:
                self.latch(runaway or Fault("not_stowed", "stow it by hand"))
                self.stowing, self.arm_command = None, LIMP
                return
            yield

    def _runaway(self) -> Fault | None:
        rates = np.nan_to_num(np.abs(self.joints.rates))
        if rates.max() <= _MAX_RATE:
            return None
        found = f"the {JOINT_NAMES[rates.argmax()]} turned at {rates.max():.0f} rad/s"
        return Fault("runaway", f"{found}; {_REMEDY}")
