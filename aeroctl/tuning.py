"""The tuning of the estimator and the nominal law. One tuning serves every condition."""

from msgspec.structs import replace

from aeroctl.files import Record
from aeroctl.robots.description import Robot

_REFERENCE_PERIOD = 0.01  # s, of the robot on which the defaults were found
_REFERENCE_TORQUE_LAG = 0.008  # s, likewise
_DELAY_PERIODS = 1.5  # a torque waits one period, and is then held for one
_MAX_BANDWIDTH_SCALE = 1.2  # for a loop that is faster than the reference robot's


class Tuning(Record, frozen=True):
    """A share, a scale or a factor has no unit.

    Logs store these fields by name, so a rename needs an upgrade in `flight_log/upgrades.py`.
    """

    # The law
    bandwidth: float = 50.7  # rad/s: the natural frequency of the tip's error
    damping: float = 0.603  # the damping ratio of that error
    along_share: float = 0.368  # share of the feedback that is kept along the curve
    lead: float = 0.686  # share by which a change of torque is overdriven, against the servo's lag
    softening: float = 1.0  # share of the chatter limiter's cut that the feedback takes
    preview: float = 0.00413  # s by which the curve's acceleration is fed forward early
    friction_share: float = 1.06  # share of the estimated Coulomb friction that is fed forward
    friction_preview: float = 0.0131  # s ahead at which a joint's direction is judged
    friction_width: float = 0.00815  # rad/s over which that direction changes sign
    wind_share: float = 0.9  # share of the estimated wind force that the base leans into
    wind_smoothing: float = 0.2  # s: the time constant of the filter on that force
    yaw_load: float = 0.25  # share of the yaw authority past which the base moves nearer the wall
    yaw_room: float = 0.2  # share of its clearance that the base may give up for that
    ringing_limit: float = 2.0  # times the chatter cap: the swing of a motor that counts as ringing

    # The model
    servo_lag_share: float = 0.933  # share of the servo's lag that is modelled
    rate_lag: float = 0.001  # s by which every rate trails the slope of its position
    stick_time: float = 0.0081  # s in which friction stops a slow joint
    stick_width: float = 0.00332  # rad/s added to the band of rates in which a joint sticks
    stiction_share: float = 0.358  # share of the sticking that the filter's Jacobian includes

    # Process noise, as standard deviations over 10 ms
    force_noise: float = 0.0527  # N, of the force on the base
    moment_noise: float = 0.0156  # N m, of the moment on the base
    moment_adaptation: float = 1.32  # factor on the variance of recent corrections to the moment
    force_per_moment: float = 5.65  # 1/m: gusts that turn the base also push it
    yaw_moment_share: float = 0.775  # share of the moment's noise that acts about the yaw axis
    disturbance_noise: float = 0.00025  # share of the torque limit: a joint disturbance's drift
    torque_noise: float = 0.00092  # share of the torque limit: a servo's error in one step
    stick_noise: float = 0.408  # share of the Coulomb friction: its error in a joint at rest
    backlash_noise: float = 0.0  # N m for each rad of play: the error of the yaw joint's torque

    # Sensor noise
    position_noise_scale: float = 2.5  # times the robot file's noise
    attitude_noise_scale: float = 2.21  # times the robot file's noise
    velocity_noise_scale: float = 2.64  # times the robot file's noise
    body_rate_noise_scale: float = 2.17  # times the robot file's noise
    joint_noise_scale: float = 3.31  # times the encoder's rounding error
    joint_rate_noise_scale: float = 3.07  # times the robot file's noise
    rest_noise_inflation: float = 1.48  # share added to the variance of a joint angle at rest
    correlation_noise_inflation: float = 6.58  # share added to that of a fully correlated pose
    delay_noise_share: float = 0.132  # share of the correction for a late rate that counts as noise

    # Standard deviations of how far the vehicle is from its robot file, at the start
    friction_prior: float = 0.142  # share of each joint's friction, beyond what they have in common
    servo_gain_prior: float = 0.0406  # share of the commanded torque
    payload_prior: float = 0.0932  # share of the mass of the links and the tool
    inertia_prior: float = 0.11  # share of the base's inertia
    moment_gain_prior: float = 0.137  # share of the moment that the autopilot asks for
    stamp_prior: float = 0.003  # s of error in a pose's stamp
    delay_prior: float = 0.00175  # s of delay in the body rates; twice this for the joint rates
    velocity_bias_prior: float = 1.08  # times the velocity's noise

    # Springs
    winding_cost: float = 0.782  # cost of a spring's ringing, beside that of its torque
    change_cost: float = 0.576  # cost of a change of torque, likewise
    yaw_gain: float = 1.0  # factor on the yaw joint's feedback, part of which its play takes up
    link_noise_share: float = 0.146  # share of a motor's torque noise that its link has too
    compliance_drift: float = 0.000165  # share of a spring's compliance

    # Markers and the IMU
    marker_noise_scale: float = 1.83  # times the robot file's noise of the base's marker
    tip_noise_scale: float = 1.89  # times the robot file's noise of the tip's marker
    gyroscope_noise_scale: float = 2.56  # times the robot file's noise
    accelerometer_noise_scale: float = 10.0  # times the robot file's noise
    marker_stamp_prior: float = 0.008  # s of error in a marker's stamp
    tip_shift_prior: float = 0.005  # m of the autopilot's position error, as a tip marker sees it
    tip_shift_drift: float = 0.0003  # m: the drift of that error over 10 ms
    zero_drift: float = 2e-05  # rad: the drift of a joint's zero, likewise
    tip_offset_prior: float = 0.02  # m by which wrong dimensions may move the tip
    tip_offset_drift: float = 1e-4  # m: the drift of that, as the arm's posture changes
    pose_position_drift: float = (
        0.0003  # m: the drift of the autopilot's position error, with a base marker
    )
    pose_attitude_drift: float = 0.0003  # rad: the drift of its attitude error
    pose_velocity_drift: float = 0.002  # m/s: the drift of its velocity error


# For an arm with springs, the bandwidth and the damping weigh the regulator's cost.
_WITH_SPRINGS = Tuning(
    bandwidth=76.1,
    damping=0.48,
    along_share=0.727,
    lead=0.399,
    preview=0.00486,
    friction_share=0.991,
    friction_preview=0.00326,
    friction_width=0.00678,
    stick_time=0.00678,
    stick_width=0.00287,
    stiction_share=0.228,
    force_noise=0.0613,
    moment_noise=0.0142,
    torque_noise=0.00114,
    stick_noise=1.06,
    body_rate_noise_scale=1.95,
    joint_rate_noise_scale=3.6,
    delay_noise_share=0.0743,
)

# Position servos have several times the friction, and backlash. So the filter trusts their torque
# less, and the law spreads each change of torque over a few ticks, which is a lead below zero.
_POSITION_SERVOS_WITH_SPRINGS = Tuning(
    bandwidth=72.0,
    damping=2.8,
    along_share=0.28,
    lead=-0.47,
    softening=0.45,
    preview=0.003,
    friction_share=0.96,
    friction_preview=0.0095,
    friction_width=0.026,
    ringing_limit=5.0,
    servo_lag_share=0.89,
    stick_time=0.007,
    stiction_share=0.09,
    disturbance_noise=0.0008,
    torque_noise=0.016,
    stick_noise=0.13,
    backlash_noise=13.0,
    body_rate_noise_scale=2.6,
    joint_noise_scale=5.2,
    joint_rate_noise_scale=9.0,
    servo_gain_prior=0.07,
    winding_cost=1.2,
    change_cost=1.55,
    yaw_gain=1.85,
    link_noise_share=0.06,
    tip_noise_scale=2.3,
)
_POSITION_SERVOS = replace(
    _POSITION_SERVOS_WITH_SPRINGS,
    bandwidth=45.0,
    damping=0.85,
    lead=-0.4,
    softening=0.8,
    torque_noise=0.03,
)


def tuning_for(robot: Robot) -> Tuning:
    """The tuning that suits this robot.

    A loop with more delay than the reference robot's gets a lower bandwidth. The law's other gains
    need no change, because it works them out from the robot's model in each tick.
    """
    lag = robot.arm.torque_lag
    if robot.position_loop:
        tuning = _POSITION_SERVOS_WITH_SPRINGS if robot.arm.stiffness else _POSITION_SERVOS
        lag += robot.position_loop.delay
    else:
        tuning = _WITH_SPRINGS if robot.arm.stiffness else Tuning()
    reference_delay = _DELAY_PERIODS * _REFERENCE_PERIOD + _REFERENCE_TORQUE_LAG
    ratio = reference_delay / (_DELAY_PERIODS * robot.period + lag)
    return replace(tuning, bandwidth=tuning.bandwidth * min(ratio**0.5, _MAX_BANDWIDTH_SCALE))
