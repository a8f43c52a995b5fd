"""Where the tip marker should have been seen, for any values of a calibration's unknowns."""

from functools import lru_cache

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from aeroctl import _core
from aeroctl.geometry import Array
from aeroctl.identification.calibration.sightings import Sightings
from aeroctl.identification.calibration.unknowns import (
    BASE_LAG,
    BASE_SHIFT,
    BASE_TURN,
    COMPLIANCE,
    DELAY,
    PAYLOAD,
    ZEROS,
    robot_with,
)
from aeroctl.identification.dynamics import Springs
from aeroctl.identification.recording import Recording, interpolated
from aeroctl.robots.description import Robot


class TipModel:
    """The tip of an arm whose springs bend under the torques that the dynamics have given."""

    def __init__(self, robot: Robot, recording: Recording, springs: Springs) -> None:
        self._robot = robot
        # The markers are not smoothed, so the angles must not be, and the torques are sharpened.
        self._angles = CubicSpline(recording.angles[:, 0], recording.angles[:, 1:])
        self._times = recording.times + robot.arm.spring_damping
        per_kg = 0 * springs.torques if springs.torques_per_kg is None else springs.torques_per_kg
        self._torques = recording.sharpened(np.hstack([springs.torques, per_kg]))

    def motion_at(self, times: Array) -> tuple[Array, Array]:
        """Returns the encoders' angles, and the springs' three torques followed by those per kg."""
        return self._angles(times), interpolated(times, self._times, self._torques)

    def tips(self, unknowns: Array, angles: Array, torques: Array) -> Array:
        """Returns the tips in the frame of the base's measured pose, m."""
        loads = torques[:, :3] + unknowns[PAYLOAD] * torques[:, 3:]
        links = angles - unknowns[ZEROS] - unknowns[COMPLIANCE] * loads
        tips = _core.Workspace(robot_with(self._robot, unknowns)).tips(links)
        moved: Array = Rotation.from_rotvec(unknowns[BASE_TURN]).apply(tips) + unknowns[BASE_SHIFT]
        return moved


class Misses:
    """Gives each sighting's offset from the model's tip, in m in the body frame."""

    def __init__(self, model: TipModel, sightings: Sightings) -> None:
        self._model = model
        # Each depends on one unknown, and a finite difference needs two values.
        self._seen = lru_cache(2)(sightings.in_body)
        self._motion = lru_cache(2)(lambda delay: model.motion_at(sightings.stamps - delay))

    def __call__(self, unknowns: Array) -> Array:
        predicted = self._model.tips(unknowns, *self._motion(unknowns[DELAY]))
        return self._seen(unknowns[BASE_LAG]) - predicted
