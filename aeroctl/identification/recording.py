"""A log's readings and torques, as smooth signals on one uniform time grid."""

import copy
from array import array
from collections.abc import Iterable
from math import inf, nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aeroctl.errors import Error
from aeroctl.flight_log.records import Entry, Reading, Tick
from aeroctl.geometry import Array
from aeroctl.measurements import MarkerPose, TipPosition

STEP = 0.005  # s between the grid's rows: half the usual control period
# Every signal passes through the same Gaussian filter, so linear laws still hold between them.
SMOOTHING = 0.018  # s, that filter's standard deviation
MAX_SECONDS = 300.0  # s of a log that are used, from its first reading, to bound the fit's time
_SMOOTHING_REACH = 4  # standard deviations, past which the Gaussian is negligible
_SHARPENING_STEPS = 5  # more would bring back the noise too
_MIN_SECONDS = 1.0  # s of joint readings, below which there is nothing to fit
MAX_JOINT_GAP = 0.05  # s without a joint reading; rows in a longer gap are not used
MAX_POSE_GAP = 0.06  # s without a pose, likewise
_MAX_READINGS_PER_POSE = 10  # a log with fewer poses than this is treated as having none
_LAG_STEP = 0.0005  # s: the servos' lag is too short to apply on the grid itself
_LAG_LEAD_IN = 0.2  # s before the grid, in which the lag's filter settles
_LAG_REACH = 10  # time constants, past which the lag's response is negligible

_POSE = ("position", "attitude", "velocity", "body_rates")
_READING = np.dtype([
    ("time", "f8"), ("joints", "f8", 3), ("rates", "f8", 3), ("pose_time", "f8"),
    ("position", "f8", 3), ("attitude", "f8", 4), ("velocity", "f8", 3), ("body_rates", "f8", 3),
])  # fmt: skip


class UnfitLogError(Error):
    """The log holds too little motion to fit, or readings that contradict each other."""


class Recording:
    """Resamples and smooths a log's entries. Each signal has a row for each of `times`.

    A reading is placed at its own timestamp. If the log has no poses, the base is taken to be level
    and still. Raises `UnfitLogError` if the log is under a second long.

    Attributes:
        times: The grid, s.
        joints, rates: The joints' angles and their measured rates, rad and rad/s.
        position, velocity: The base's, in the world frame, m and m/s.
        attitude: The base's (w, x, y, z) quaternion, body to world. It is not normalised.
        body_rates: The base's, in the body frame, rad/s.
        valid: Whether each row lies between readings that are close enough in time.
        pose_age: The median time from a pose's timestamp to its use, s; NaN without poses.
        angles: The encoders' own readings, not smoothed: rows of a time and three angles.
        tips: The tip marker's, as logged: rows of a time and a position.
        marker_poses, poses: The base's markers' and the autopilot's, as logged: rows of a time, a
            position and an attitude.
    """

    def __init__(self, entries: Iterable[Entry]) -> None:
        readings, ticks, self.tips, self.marker_poses = _columns(entries)
        arm = _complete_readings(readings, "time", ("joints", "rates"))
        if len(arm) < 2 or arm["time"][-1] - arm["time"][0] < _MIN_SECONDS or len(ticks) < 2:
            raise UnfitLogError(
                "the arm hardly moved in it; give the log of a whole flight or bench run"
            )
        self.times: Array = np.arange(arm["time"][0], arm["time"][-1], STEP)
        self.angles = np.column_stack([arm["time"], arm["joints"]])
        self.joints, self.rates = (
            self._smoothed(arm["time"], arm[key]) for key in ("joints", "rates")
        )
        self.valid = covered(self.times, arm["time"], MAX_JOINT_GAP)
        # A torque is written as the next tick begins, and holds until the one after.
        self._written_at, self._torques = ticks[1:, 0], ticks[:-1, 1:]

        poses = _complete_readings(readings, "pose_time", _POSE)
        self.poses = np.column_stack([poses[key] for key in ("pose_time", "position", "attitude")])
        if len(poses) > len(arm) / _MAX_READINGS_PER_POSE:
            stamps, poses["attitude"] = poses["pose_time"], continuous(poses["attitude"])
            self.position, self.attitude, self.velocity, self.body_rates = (
                self._smoothed(stamps, poses[key]) for key in _POSE
            )
            self.valid &= covered(self.times, stamps, MAX_POSE_GAP)
            self.pose_age = float(np.nanmedian(readings["time"] - readings["pose_time"]))
        else:
            self.position = self.velocity = self.body_rates = np.zeros_like(self.joints)
            self.attitude = np.tile([1.0, 0, 0, 0], (len(self.times), 1))
            self.pose_age = nan

    def with_directions(self, signs: Array) -> "Recording":
        """Returns what would have been recorded if each joint had counted with this sign."""
        turned = copy.copy(self)
        turned.joints, turned.rates = self.joints * signs, self.rates * signs
        turned.angles, turned._torques = self.angles * (1, *signs), self._torques * signs
        return turned

    def smoothed(self, signal: Array) -> Array:
        """Passes a signal on the grid through the filter that the readings have passed."""
        return self._smoothed(self.times, signal)

    def sharpened(self, signal: Array) -> Array:
        """Undoes that filter up to about 10 Hz, by Van Cittert's iteration."""
        sharp = signal
        for _ in range(_SHARPENING_STEPS):
            sharp = sharp + signal - self.smoothed(sharp)
        return sharp

    def advanced(self, signal: Array, seconds: float) -> Array:
        """Returns the signal shifted in time, so that each row has its value `seconds` later."""
        return interpolated(self.times + seconds, self.times, signal)

    def impulse(self, lag: float) -> Array:
        """Returns the impulse of the commanded torques after a first-order `lag` in s, N m s."""
        fine = np.arange(self.times[0] - _LAG_LEAD_IN, self.times[-1] + STEP, _LAG_STEP)
        commanded = np.cumsum(self._torques[:-1] * np.diff(self._written_at)[:, None], axis=0)
        impulses = interpolated(fine, self._written_at[1:], commanded)
        decay = np.exp(-_LAG_STEP / lag)
        ages = np.arange(int(_LAG_REACH * lag / _LAG_STEP) + 1)
        kernel = (1 - decay) * decay**ages
        lagged = np.column_stack(
            [np.convolve(axis, kernel / kernel.sum())[: len(fine)] for axis in impulses.T]
        )
        # Sampling at the readings' times gives it the same interpolation error as the readings.
        read_at = self.angles[:, 0]
        return self._smoothed(read_at, interpolated(read_at, fine + _LAG_STEP / 2, lagged))

    def _smoothed(self, times: Array, values: Array) -> Array:
        half = round(_SMOOTHING_REACH * SMOOTHING / STEP)
        kernel = np.exp(-0.5 * (np.arange(-half, half + 1) * STEP / SMOOTHING) ** 2)
        padded = np.pad(
            interpolated(self.times, times, values), ((half, half), (0, 0)), mode="edge"
        )
        return np.column_stack(
            [np.convolve(axis, kernel / kernel.sum(), "valid") for axis in padded.T]
        )


def covered(at: Array, times: Array, gap: float) -> NDArray[np.bool_]:
    """Returns whether each of `at` lies between two of `times` that are under `gap` s apart."""
    gaps = np.diff(times, prepend=-inf, append=inf)
    inside: NDArray[np.bool_] = gaps[np.searchsorted(times, at)] < gap
    return inside


def continuous(attitudes: Array) -> Array:
    """Returns the quaternions without changes of sign, which would ruin an interpolation."""
    flips = np.where((attitudes[1:] * attitudes[:-1]).sum(axis=1) < 0, -1, 1).cumprod()
    return np.vstack([attitudes[:1], attitudes[1:] * flips[:, None]])


def integral(signal: Array) -> Array:
    """Returns the running integral over time of a signal on the grid."""
    total: Array = STEP * (np.cumsum(signal, axis=0) - signal / 2)
    return total


def derivative(signal: Array) -> Array:
    """Returns the time derivative of a signal on the grid."""
    change: Array = np.gradient(signal, STEP, axis=0)
    return change


def _columns(entries: Iterable[Entry]) -> tuple[Any, Array, Array, Array]:
    """Returns the readings as a structured array, and rows for the ticks and the two markers."""
    readings, ticks, tips, poses = (array("d") for _ in range(4))
    for entry in entries:
        if readings and entry.time - readings[0] > MAX_SECONDS:
            break
        if isinstance(entry, Tick):
            ticks.extend((entry.time + entry.lateness, *entry.torque))
        elif isinstance(entry, Reading):
            row = [entry.time, *entry.joints, *entry.joint_rates, entry.pose_time]
            row += [*entry.position, *entry.attitude, *entry.velocity, *entry.body_rates]
            readings.extend(nan if value is None else value for value in row)
            for seen in entry.observation().measurements if entry.measurements else ():
                if isinstance(seen, TipPosition) and np.shape(seen.position) == (3,):
                    tips.extend(np.r_[seen.time, seen.position])
                elif isinstance(seen, MarkerPose):
                    pose = np.r_[seen.time, seen.position, seen.attitude]
                    poses.extend(pose if len(pose) == 8 else ())
    return np.frombuffer(readings, _READING), _rows(ticks, 4), _rows(tips, 4), _rows(poses, 8)


def _rows(numbers: "array[float]", width: int) -> Array:
    return np.frombuffer(numbers).reshape(-1, width)


def _complete_readings(readings: Any, stamp: str, keys: tuple[str, ...]) -> Any:
    """Returns the readings whose `stamp` and `keys` are finite, sorted and without repeats."""
    complete = readings[
        np.isfinite(np.column_stack([readings[key] for key in (stamp, *keys)])).all(axis=1)
    ]
    return complete[np.unique(complete[stamp], return_index=True)[1]]


def interpolated(at: Array, times: Array, values: Array) -> Array:
    """Interpolates each column of `values` linearly."""
    return np.column_stack([np.interp(at, times, axis) for axis in values.T])
