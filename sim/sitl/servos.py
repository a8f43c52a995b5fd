"""The simulated servos."""

import math

import numpy as np

from aeroctl.firmware_bridge.simulator import ServoReply, ServoRequest
from aeroctl.robots.description import Robot
from aeroctl.sim.physics.plant import Plant
from aeroctl.sim.sitl.injection import Schedule

_SHOULDER = np.array([False, True, False])  # the servo in which faults are injected
# In a Sync Read each servo waits for the answer of the one before it in the list.
_SILENCED = np.logical_or.accumulate(_SHOULDER)
_TORQUE_OFF = np.full(3, np.nan)  # as goal angles


class SimulatedServos:
    """Position servos have no watchdog, and hold their last goal until they are turned off."""

    def __init__(self, plant: Plant, robot: Robot, schedule: Schedule) -> None:
        self.by_position = robot.position_loop is not None
        self._goal_angles = _TORQUE_OFF
        self._plant, self._schedule = plant, schedule
        self._goal, self._watchdog, self._heard_at = np.zeros(3), 0.0, -math.inf
        self.enabled = False
        self.largest_goal = np.zeros(3)  # N m as requested, before the servos' own limits

    def before_step(self) -> None:
        dead = "servo-error" in self._schedule.active
        if self.by_position:
            goals = self._goal_angles if self.enabled else _TORQUE_OFF
            self._plant.loop.set_goal_angles(np.where(_SHOULDER, np.nan, goals) if dead else goals)
            return
        timed_out = 0 < self._watchdog < self._plant.time - self._heard_at
        if timed_out or not self.enabled:
            self._goal = np.zeros(3)
        self._plant.loop.set_torque(self._goal * ~_SHOULDER if dead else self._goal)

    def obey(self, request: ServoRequest) -> None:
        self._heard_at = self._plant.time
        if request.enable is not None:
            self.enabled = request.enable
            if self.by_position:
                self._goal_angles = self._plant.loop.read()[0]
        if request.angles is not None:
            self._goal_angles = np.where(
                np.isfinite(request.angles), request.angles, self._goal_angles
            )
        if request.watchdog is not None:
            self._watchdog = request.watchdog
        if request.torque is not None:
            self.largest_goal = np.maximum(self.largest_goal, np.abs(request.torque))
            self._goal = np.nan_to_num(request.torque)

    def reply(self, number: int, age: float) -> ServoReply:
        faults = self._schedule.active
        angles, rates, *_ = self._plant.loop.read()
        if "servo-silent" in faults:
            angles[_SILENCED] = rates[_SILENCED] = np.nan
        error = "servo 2 reports a hardware error" if "servo-error" in faults else None
        return ServoReply(number, age, angles.tolist(), rates.tolist(), error, self._watchdog)
