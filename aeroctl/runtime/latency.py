"""Times `Tracker.step` on this computer, with no simulator and no vehicle."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from aeroctl import _core
from aeroctl.curves.curve import Curve
from aeroctl.errors import Error, RouteError
from aeroctl.flight.protocols import Finding
from aeroctl.flight.realtime import SystemClock
from aeroctl.geometry import Array
from aeroctl.messages import Joints, Observation, Pose
from aeroctl.policy import Policy, shipped_policy
from aeroctl.robots.description import Robot
from aeroctl.tracker import Beam, Tracker

_SPEED = 0.3  # m/s
_POSE_AGE = 2  # ticks; the estimator's work grows with this
_LATENCY_TICKS = 300
_LONGEST_APPROACH = 60.0  # s


@dataclass(frozen=True)
class Timing:
    """The times of one run, in seconds."""

    durations: Array  # of each tick
    estimator: float  # the mean in a tick, including the nominal law
    model: float  # the mean in a tick, for the search's rollouts
    critic: float  # the mean in a tick

    @property
    def rest(self) -> float:
        """Python, the search's own bookkeeping and the guard."""
        return float(self.durations.mean()) - self.estimator - self.model - self.critic


class TickBenchmark:
    """Times the tracker on the readings of a flight along a wave, made by its own model."""

    def __init__(self, robot: Robot, policy: Policy | None, beam: Beam, ticks: int) -> None:
        along = np.linspace(0, _SPEED * robot.period * (ticks + 10), ticks // 4 + 10)
        curve = Curve(np.column_stack([0 * along, along, 2 + 0.15 * np.sin(4 * along)]))
        self._tracker = partial(Tracker, curve, _SPEED, robot=robot, policy=policy, beam=beam)
        self._period, self._ticks = robot.period, ticks
        try:
            tracker = self._tracker()
        except RouteError:  # the model meets no wind, so a short arm is timed in still air
            self._tracker = partial(self._tracker, max_wind=0)
            tracker = self._tracker()
        self._readings = _fly(tracker, ticks)

    def time(
        self,
        *,
        paced: bool = False,
        budget: float | None = None,
        now: Callable[[], float] = time.perf_counter,
    ) -> Timing:
        """Runs the ticks back to back or, if `paced`, one in each period, as in flight."""
        tracker, clock = self._tracker(), SystemClock()
        for observation in self._readings[: -self._ticks]:
            tracker.step(observation)
        before, start = np.array(tracker.kernel.time_spent), clock.now()
        durations, step = np.empty(self._ticks), tracker.step
        for index, observation in enumerate(self._readings[-self._ticks :]):
            if paced:
                clock.sleep_until(start + index * self._period)
            began = now()
            step(observation, budget=budget)
            durations[index] = now() - began
        return Timing(durations, *(tracker.kernel.time_spent - before) / self._ticks)


def _fly(tracker: Tracker, ticks: int) -> list[Observation]:
    """The readings of the approach, and then of this many ticks on the curve."""
    robot, route, random = tracker.robot, tracker.route, np.random.default_rng(0)
    sensors, joints = robot.sensors, route.first_joints
    vehicle = _core.ModelPlant(robot, tracker.tuning, route.base[0], joints)
    sizes = (sensors.position, sensors.attitude / 2, sensors.velocity, sensors.body_rate)
    joint_step = 2 * np.pi / sensors.joint_steps
    poses, readings = [vehicle.pose] * _POSE_AGE, list[Observation]()
    while ticks:
        now = len(readings) * robot.period
        poses.append(vehicle.pose)
        noisy = (random.normal(true, size) for true, size in zip(poses.pop(0), sizes, strict=True))
        pose = Pose(now - _POSE_AGE * robot.period, *noisy)
        angles, rates = vehicle.joints
        angles, rates = (
            (angles / joint_step).round() * joint_step,
            random.normal(rates, sensors.joint_rate),
        )
        readings.append(Observation.of(Joints(now, angles, rates), pose))
        command = tracker.step(readings[-1])
        if command.faults or (command.phase == "approach" and now > _LONGEST_APPROACH):
            raise Error(
                f"robot {robot.name!r} cannot follow a gentle wave even in its own model "
                f"({', '.join(command.faults)}); check its file"
            )
        vehicle.advance(command.arm, command.base_position, command.base_velocity, command.base_yaw)
        ticks -= command.phase != "approach"
    return readings


def latency_finding(robot: Robot, policy: Policy | None) -> Finding:
    """Times the real tick at the widest beam on this computer."""
    suits = (policy or shipped_policy()).mismatch(robot) is None
    beam: Beam = (_core.MENU_SIDE, _core.MENU_SIDE) if suits else "nominal"
    durations = (
        TickBenchmark(robot, policy if suits else None, beam, _LATENCY_TICKS)
        .time(now=time.thread_time)
        .durations
    )
    slow, allowed = float(np.percentile(durations, 99)), robot.period / 2
    found = f"99% of ticks compute within {slow * 1e3:.2f} ms of the {allowed * 1e3:.0f} allowed"
    return Finding.of("latency", slow < allowed, found, "use a faster computer")
