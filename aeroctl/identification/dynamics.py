"""Finds the friction, inertia, payload and delays that best explain a recording."""

from dataclasses import dataclass

import numpy as np

from aeroctl.geometry import Array
from aeroctl.identification.balance import UNKNOWNS_SHAPE, MomentumBalance
from aeroctl.identification.estimate import SIGMAS_IN_INTERVAL, Estimate
from aeroctl.identification.least_squares import Segments, solve
from aeroctl.identification.recording import (
    SMOOTHING,
    STEP,
    Recording,
    UnfitLogError,
    derivative,
    integral,
)
from aeroctl.robots.description import Robot
from aeroctl.tuning import Tuning

_MIN_SLIDING_RATE = 0.05  # rad/s, above which a joint's direction is certain
_MAX_BACKLASH_TIME = 0.08  # s: a joint that needs longer to cross its play may be off its motor
_STOP_MARGIN = 0.03  # rad from a joint's stop, within which the stop may be pushing on it
_MIN_SLIDING_TIME = 3.0  # s, summed over the joints, that a fit needs
_MIN_FLIGHT_TRAVEL = 0.2  # m that the base must move for the timing of its poses to show

_TRIM_ROWS = round(0.02 / STEP)  # cut from a segment's ends, where smoothing mixes in a reversal
_MIN_SEGMENT_ROWS = round(0.06 / STEP)  # a shorter segment is little more than one smoothed reading
_MAX_SEGMENT_ROWS = round(0.6 / STEP)  # along a longer one, integrated noise would drift too far
_MAX_DELAY_SEGMENT_ROWS = _MAX_SEGMENT_ROWS // 3  # the same, for fitting the delay of a rate
_CORRELATED_ROWS = 2 * np.pi**0.5 * SMOOTHING / STEP  # the Gaussian filter's equivalent width

# The priors' standard deviations. They are wide, so that the log decides whatever it can show.
_FRICTION_STD = 0.1  # of the joint's max_torque, for Coulomb friction and per rad/s for viscous
_INERTIA_STD = 0.02  # of the joint's max_torque, per rad/s^2
_GAIN_STD = 0.1  # of the commanded torque
_COMPLIANCE_STD = 0.05  # rad per N m
_PAYLOAD_STD = 0.3  # kg
_DELAY_STD = 0.02  # s, for the torque's lag and for the delay of a rate
_STAMP_STD = 0.005  # s
_FIXED_STAMP_STD = 1e-6  # s: holds the timestamp error at zero when the base does not move

# A joint that sticks now and then looks a little springy, which the residuals do not show.
_RINGING_DOUBT = 2.0  # times the interval of a compliance
# The shares by which torques from the links' masses may be off. The yaw's has no weight in it, only
# an acceleration, which is mostly noise.
_LINK_TORQUE_DOUBT = (2.0, 0.15, 0.15)

# The controller's model delays every rate a little behind its angle, and shortens the servos' lag.
# The fit allows for both, so that its results mean what the controller takes them to mean.
_MODEL_RATE_LAG = Tuning().rate_lag  # s
_MODEL_LAG_SHARE = Tuning().servo_lag_share


@dataclass(frozen=True)
class Dynamics:
    """What the torques and the motion show. The first four have a value for each joint."""

    coulomb_friction_nm: Estimate
    viscous_friction_nms: Estimate
    rotor_inertia_kgm2: Estimate
    servo_gain: Estimate  # the torque that a servo gives, over the torque that was commanded
    payload_kg: Estimate  # at the tip, in addition to the robot file's tool
    torque_lag_s: Estimate
    joint_rate_delay_s: Estimate  # behind the angles
    pose_delay_s: Estimate  # from when a pose was true to its use; NaN unless the base moved


@dataclass(frozen=True)
class Springs:
    """What the log shows of the springs without any marker."""

    compliance: Estimate  # rad per N m, for each joint; zero is rigid
    torques: Array  # N m through each spring, with a row for each of the recording's times
    torque_doubt: Array  # the share by which each joint's torques may be off, at 95%
    flown: bool  # the joints then stick so often that the torques are too rough to measure a spring
    torques_per_kg: Array | None = None  # what a payload adds, unless the torques include it


def fit_dynamics(
    robot: Robot, recording: Recording, known: Springs | None = None
) -> tuple[Dynamics, Springs]:
    """Fits a recording of this robot, whose links' masses and geometry are taken as true.

    `known` is what an earlier fit has shown of the springs. Raises
    `UnfitLogError` if the joints did not turn steadily for long enough.
    """
    # Each velocity is known twice, with independent noise: as it was measured, and as the
    # derivative of a position. The derivatives serve as instruments for the measurements.
    rates, body_rates, velocity = (
        recording.advanced(signal, -_MODEL_RATE_LAG)
        for signal in (
            derivative(recording.joints),
            _body_rates_of(recording.attitude),
            derivative(recording.position),
        )
    )
    segments = _sliding_segments(robot, recording, rates)
    flown = bool(np.ptp(recording.position, axis=0).max() > _MIN_FLIGHT_TRAVEL)
    rate_delay = _delay(recording, rates, recording.rates)
    body_rate_delay = _delay(recording, body_rates, recording.body_rates).value if flown else 0
    angles = recording.joints - robot.arm.encoder_offsets
    if known:
        angles -= known.compliance.value * known.torques
    measured = MomentumBalance(
        robot,
        recording,
        angles,
        recording.advanced(recording.rates, float(rate_delay.value)),
        recording.advanced(recording.body_rates, float(body_rate_delay)),
        recording.velocity,
    )
    instrument = MomentumBalance(robot, recording, angles, rates, body_rates, velocity)

    if robot.position_loop:
        return _without_torques(measured, rate_delay, flown)

    prior = _prior(robot, known.compliance if known else None, flown)
    solution = solve(measured, segments, *prior, _CORRELATED_ROWS, instrument)
    values, intervals = (part.reshape(UNKNOWNS_SHAPE) for part in solution)
    coulomb, viscous, inertia, gain, springs = map(Estimate, values[:-1], intervals[:-1])
    payload, lag, stamp_error = map(Estimate, values[-1], intervals[-1])
    pose_delay = Estimate(recording.pose_age + stamp_error.value, stamp_error.interval)
    dynamics = Dynamics(
        coulomb_friction_nm=coulomb,
        viscous_friction_nms=viscous,
        rotor_inertia_kgm2=inertia,
        servo_gain=gain,
        payload_kg=payload,
        torque_lag_s=Estimate(lag.value / _MODEL_LAG_SHARE, lag.interval / _MODEL_LAG_SHARE),
        joint_rate_delay_s=rate_delay,
        pose_delay_s=pose_delay if flown else Estimate.unknown(),
    )
    ringing = Estimate(springs.value, _RINGING_DOUBT * springs.interval)
    return dynamics, Springs(
        ringing, measured.spring_torques(values), gain.interval / gain.value, flown
    )


def _without_torques(
    balance: MomentumBalance, rate_delay: Estimate, flown: bool
) -> tuple[Dynamics, Springs]:
    """A position servo does not give the logged torque, so only the links' own needs are known."""
    each, one = Estimate.unknown(3), Estimate.unknown()
    torques, per_kg = balance.link_torques()
    compliance = Estimate(np.zeros(3), np.full(3, SIGMAS_IN_INTERVAL * _COMPLIANCE_STD))
    return (
        Dynamics(each, each, each, each, one, one, rate_delay, one),
        Springs(compliance, torques, np.array(_LINK_TORQUE_DOUBT), flown, per_kg),
    )


def _prior(robot: Robot, compliance: Estimate | None, flown: bool) -> tuple[Array, Array]:
    """Returns the mean and the standard deviation of each of the balance's unknowns."""
    arm, max_torque = robot.arm, np.array(robot.arm.max_torque)
    mean = [
        arm.coulomb_friction,
        arm.viscous_friction,
        arm.rotor_inertia,
        (1, 1, 1),
        compliance.value if compliance else (0, 0, 0),
        (0, arm.torque_lag, 0),
    ]
    std = [
        _FRICTION_STD * max_torque,
        _FRICTION_STD * max_torque,
        _INERTIA_STD * max_torque,
        (_GAIN_STD, _GAIN_STD, _GAIN_STD),
        compliance.interval / SIGMAS_IN_INTERVAL if compliance else np.full(3, _COMPLIANCE_STD),
        (_PAYLOAD_STD, _DELAY_STD, _STAMP_STD if flown else _FIXED_STAMP_STD),
    ]
    return np.array(mean, float).ravel(), np.array(std, float).ravel()


def _sliding_segments(robot: Robot, recording: Recording, rates: Array) -> Segments:
    """Returns the segments in which a joint is clearly turning one way, away from its stops."""
    arm, joints = robot.arm, recording.joints
    off_stops = np.minimum(joints - arm.min_angle, arm.max_angle - joints) > _STOP_MARGIN
    sliding = np.abs(rates) > _MIN_SLIDING_RATE + arm.backlash / _MAX_BACKLASH_TIME
    directions = np.sign(rates).astype(int) * (sliding & off_stops & recording.valid[:, None])
    segments = Segments(directions, _TRIM_ROWS, _MIN_SEGMENT_ROWS, _MAX_SEGMENT_ROWS)
    if (seconds := segments.sizes.sum() * STEP) < _MIN_SLIDING_TIME:
        raise UnfitLogError(
            f"the joints turned steadily for only {seconds:.1f} s in all; give the log of a bench "
            "run, or of a longer flight"
        )
    return segments


def _delay(recording: Recording, prompt: Array, late: Array) -> Estimate:
    """Returns the time by which `late` trails `prompt`, s. Both measure the same three rates."""
    valid = np.tile(recording.valid[:, None], 3).astype(int)
    segments = Segments(valid, _TRIM_ROWS, _MIN_SEGMENT_ROWS, _MAX_DELAY_SEGMENT_ROWS)
    prompt_angles, late_angles = integral(prompt), integral(late)

    def residual(delay: Array) -> Array:
        return prompt_angles - recording.advanced(late_angles, delay[0])

    value, interval = solve(
        residual, segments, np.zeros(1), np.full(1, _DELAY_STD), _CORRELATED_ROWS
    )
    return Estimate(value[0], interval[0])


def _body_rates_of(attitude: Array) -> Array:
    """Differentiates (w, x, y, z) quaternions into rates about the body's own axes, rad/s."""
    w, axis, change = attitude[:, :1], attitude[:, 1:], derivative(attitude)
    rates: Array = 2 * (w * change[:, 1:] - change[:, :1] * axis - np.cross(axis, change[:, 1:]))
    return rates
