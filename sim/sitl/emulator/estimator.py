"""The error of PX4's estimator, EKF2, when its position source fails.

For each axis, a Kalman filter on the errors of position, velocity and acceleration has EKF2's
delay, gate, time-outs and resets. Its constants are EKF2's defaults, or are fitted to PX4 v1.17.
"""

import math
from collections import deque
from collections.abc import Mapping
from functools import cache

import numpy as np

from aeroctl.firmware_bridge.link import mavlink
from aeroctl.geometry import Array
from aeroctl.robots.description import Robot
from aeroctl.sim.physics.plant import Plant
from aeroctl.sim.sitl.position_source import LEAST_SIGMA, SOURCE_PERIOD, PositionSource

_DT = SOURCE_PERIOD
_MOTION = np.array([[1, _DT, _DT**2 / 2], [0, 1, _DT], [0, 0, 1]])
_VELOCITY_NOISE = 1.0e-3  # (m/s)^2 a second
_TILT_NOISE = 3.3e-4  # (m/s^2)^2 a second, of the horizontal acceleration
_BIAS_NOISE = 8e-6  # (m/s^2)^2 a second, of the vertical acceleration
_PROCESS_NOISE = _DT * np.array(
    [np.diag([0, _VELOCITY_NOISE, noise]) for noise in (_TILT_NOISE, _TILT_NOISE, _BIAS_NOISE)]
)
# The true errors of velocity and acceleration with which dead reckoning begins, for each axis.
_DRIFT_SIGMAS = np.array([[0, 0.002, 0.003], [0, 0.002, 0.003], [0, 0.001, 0.001]])  # m/s, m/s^2
_GPS_SIGMAS = (0.9, 0.9, 1.5)  # m; at this rate they give the covariance that PX4 has on GPS
_BAROMETER_SIGMA = 3.5  # m
_RESTING_SIGMAS = (0.01, 0.027, 0.02)  # m, m/s, m/s^2, horizontally on the ground with no source
_BLIND_HEIGHT_SIGMA = 0.3  # m, if there has never been a source
_DELAY = 6  # samples by which the filter runs behind the present
_TO_PRESENT = np.linalg.matrix_power(_MOTION, _DELAY)
_MAX_FALSE_ACCELERATION = 0.7  # m/s^2; with this a frozen source flies it away as fast as PX4
_GATE = 5.0  # standard deviations
_RATIO_TIME = 0.5  # s, of the filter on the reported test ratios
_MAX_RATIO = 4.0  # of the squared test ratio
_SILENCE_TIMEOUT = 0.4  # s without a sample, after which the source counts as stopped
_HORIZONTAL_TIMEOUT = 1.0  # s of rejected samples, after which it resets to them
_VERTICAL_TIMEOUT = 5.0  # s, likewise
_NOAID_HEAD_START = 0.4  # s by which PX4 gives up sooner than its EKF2_NOAID_TOUT
_HORIZONTAL, _VERTICAL = slice(0, 2), slice(2, 3)
_ALWAYS = (
    mavlink.ESTIMATOR_ATTITUDE | mavlink.ESTIMATOR_VELOCITY_VERT | mavlink.ESTIMATOR_POS_VERT_ABS
)
_VALID = mavlink.ESTIMATOR_VELOCITY_HORIZ | mavlink.ESTIMATOR_POS_HORIZ_REL
_ON_GPS = mavlink.ESTIMATOR_POS_HORIZ_ABS | mavlink.ESTIMATOR_PRED_POS_HORIZ_ABS


def _predicted(covariance: Array) -> Array:
    predicted: Array = _MOTION @ covariance @ _MOTION.T + _PROCESS_NOISE
    return predicted


def _fuse(error: Array, covariance: Array, innovation: Array, variance: Array | float) -> None:
    """Corrects these axes in place with a measurement of their position."""
    gain = covariance[:, :, 0] / (covariance[:, 0, 0] + variance)[:, None]
    error += gain * innovation[:, None]
    covariance -= gain[:, :, None] * covariance[:, None, 0, :]


@cache
def _steady_covariance(sigmas: tuple[float, ...]) -> Array:
    covariance = np.zeros((3, 3, 3))
    for _ in range(2000):
        covariance = _predicted(covariance)
        _fuse(np.zeros((3, 3)), covariance, np.zeros(3), np.square(sigmas))
    return covariance


class Estimator:
    """The estimate is the truth plus `offset`, `velocity_error` and `acceleration_error`.

    They are in the world frame, in m, m/s and m/s^2. All are zero until a fault comes.
    """

    def __init__(
        self, plant: Plant, robot: Robot, source: PositionSource, random: np.random.Generator
    ) -> None:
        self._plant, self._source, self._random = plant, source, random
        self._sigmas = _GPS_SIGMAS if source.gps else (LEAST_SIGMA,) * 3
        self._covariance = _steady_covariance(self._sigmas).copy()
        # What PX4 states must cover the noise that the robot file gives the pose.
        self._scale = max(1.0, robot.sensors.position**2 / self._covariance[0, 0, 0])
        self._error = np.zeros((3, 3))  # the filter's, by axis: position, velocity, acceleration
        self._output = np.zeros((3, 3))  # the reported state's
        self._shift, self._announced = np.zeros(3), np.zeros(3)  # the source's, as last followed
        self._source_resets = 0
        self._ignoring, self._dead_reckoning_time = False, 0.0  # until `configure`
        self._output_gains = np.zeros(3)  # with which the reported state follows the filter's
        self._ratios = np.zeros(3)
        self._last_reading = plant.data.qpos[:3].copy()
        self._samples: deque[tuple[Array, Array] | None] = deque()
        self._sampled_at = self._heard_at = 0.0
        self._fused_at = [0.0, 0.0]  # horizontally and vertically
        self.disturbed = source.gps  # whether the filter runs
        self.resets = 7  # PX4 has made about this many by the time that it is ready
        self.reset_shift = np.zeros(3)  # the sum of their steps, in m
        if source.silent:  # PX4 then puts its origin where it stands
            self._error[:, 0] = -plant.data.qpos[:3]
            self._heard_at = self._fused_at[0] = -math.inf
            self._covariance[2, 0, 0] = _BLIND_HEIGHT_SIGMA**2
            self._samples.extend([None] * _DELAY)
        else:
            self._error[:, 0] = source.drift
        self._output[:] = self._error
        self._publish()

    @property
    def aided(self) -> bool:
        """Whether samples of the source are arriving."""
        return self._sampled_at - self._heard_at < _SILENCE_TIMEOUT

    @property
    def valid(self) -> bool:
        """Whether PX4 still flies on its horizontal position."""
        return self._sampled_at - self._fused_at[0] < self._dead_reckoning_time

    def configure(self, parameters: Mapping[str, float]) -> None:
        """Unless these parameters turn motion capture off, it uses whatever source it has."""
        self._ignoring = parameters.get("EKF2_EV_CTRL") == 0
        self._dead_reckoning_time = parameters["EKF2_NOAID_TOUT"] / 1e6 - _NOAID_HEAD_START
        self._output_gains[:2] = _DT / parameters["EKF2_TAU_POS"], _DT / parameters["EKF2_TAU_VEL"]

    def flags(self, *, at_rest: bool) -> int:
        """ESTIMATOR_STATUS's flags."""
        return int(
            _ALWAYS
            | _VALID * self.valid
            | mavlink.ESTIMATOR_PRED_POS_HORIZ_REL * self.aided
            | _ON_GPS * (self.aided and self._source.gps)
            | mavlink.ESTIMATOR_CONST_POS_MODE * at_rest
        )

    def test_ratios(self) -> tuple[float, float]:
        """Horizontal and vertical. PX4 averages the vertical one with the barometer's."""
        barometer = abs(self._error[2, 0]) / (_GATE * _BAROMETER_SIGMA)
        if not self.aided:
            return math.nan, barometer
        x, y, z = np.sqrt(np.abs(self._ratios)).tolist()
        return max(x, y), (z + barometer) / 2

    def update(self) -> None:
        """Call it before each physics step."""
        source, now = self._source, self._plant.time
        silent = source.silent or self._ignoring
        if source.shift is not self._shift and not (silent or source.frozen):
            self.reset_shift = self.reset_shift + source.announced - self._announced
            self.resets += source.resets - self._source_resets
            self._shift, self._announced = source.shift, source.announced
            self._source_resets = source.resets
            self._publish()
        if now - self._sampled_at < _DT - 1e-9:
            return
        self._sampled_at, truth = now, self._plant.data.qpos[:3]
        if not source.frozen:
            self._last_reading = truth + source.error
        self.disturbed |= silent or source.frozen or source.stated_sigma > 0
        self.disturbed |= source.outlier is not None
        if not self.disturbed:
            self._heard_at = self._fused_at[0] = self._fused_at[1] = now
            return
        variance = np.fmax(self._sigmas, source.stated_sigma) ** 2
        if not self._samples:
            self._samples.extend([(self._error[:, 0].copy(), variance)] * _DELAY)
        self._samples.append(None if silent else (self._last_reading - truth, variance))
        self._step(self._samples.popleft(), now)
        self._publish()

    def _step(self, sample: tuple[Array, Array] | None, now: float) -> None:
        """`sample` is the source's own error, and the variance that PX4 gives it."""
        self._error, self._output = self._error @ _MOTION.T, self._output @ _MOTION.T
        self._covariance = _predicted(self._covariance)
        if sample is not None:
            self._measure(*sample, now)
            self._heard_at = now
        elif now - self._heard_at < 1.5 * _DT:
            self._error += self._random.normal(0, _DRIFT_SIGMAS)
        self._error[:, 2] = self._error[:, 2].clip(
            -_MAX_FALSE_ACCELERATION, _MAX_FALSE_ACCELERATION
        )
        if now > self._fused_at[1]:
            height = self._error[_VERTICAL]
            _fuse(
                height,
                self._covariance[_VERTICAL],
                -height[:, 0] * self._heard_ever,
                _BAROMETER_SIGMA**2,
            )
        if not self.valid and self._plant.touching_ground:  # PX4 then assumes that it stands still
            self._error[:, 1:] = 0
            self._covariance[_HORIZONTAL] = np.diag(np.square(_RESTING_SIGMAS))
        self._output += self._output_gains * (self._error @ _TO_PRESENT.T - self._output)
        self._output[:, 2] = self._error[:, 2]

    @property
    def _heard_ever(self) -> bool:
        return self._heard_at > -math.inf

    def _measure(self, measured: Array, variance: Array, now: float) -> None:
        innovation = measured - self._error[:, 0]
        ratios = innovation**2 / (_GATE**2 * (self._covariance[:, 0, 0] + variance))
        self._ratios += _DT / (_DT + _RATIO_TIME) * (np.copysign(ratios, innovation) - self._ratios)
        self._ratios = self._ratios.clip(-_MAX_RATIO, _MAX_RATIO) * self.aided
        groups = ((_HORIZONTAL, _HORIZONTAL_TIMEOUT), (_VERTICAL, _VERTICAL_TIMEOUT))
        step = np.zeros(3)
        for group, (axes, timeout) in enumerate(groups):
            error, covariance = self._error[axes], self._covariance[axes]
            if self.aided and ratios[axes].max() <= 1:
                _fuse(error, covariance, innovation[axes], variance[axes])
            elif not self.aided or now - self._fused_at[group] > timeout:
                step[axes] = innovation[axes]
                covariance[:, 0, :] = covariance[:, :, 0] = 0
                covariance[:, 0, 0] = variance[axes]
            else:
                continue
            self._fused_at[group] = now
        if step.any():
            self._error[:, 0] += step
            self._output[:, 0] += step
            self.resets, self.reset_shift = self.resets + 1, self.reset_shift + step

    def _publish(self) -> None:
        self.offset = self._shift + self._output[:, 0]
        self.velocity_error, self.acceleration_error = self._output[:, 1:].T.copy()
        self.position_variances: list[float] = (self._scale * self._covariance[:, 0, 0]).tolist()
        self.velocity_variances: list[float] = self._covariance[:, 1, 1].tolist()
