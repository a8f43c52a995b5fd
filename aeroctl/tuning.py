"""The one tuning of the estimator and the nominal law, for every condition."""

from aeroctl.files import Record


class Tuning(Record, frozen=True):
    """Noise figures are standard deviations over 10 ms."""

    # The law
    bandwidth: float = 45.0  # rad/s
    damping: float = 0.9
    along_share: float = 0.8  # of the feedback, along the curve
    lead: float = 0.3  # overdrive that hurries the servo's lag
    preview: float = 0.01  # s by which the curve's acceleration is fed forward early
    friction_share: float = 0.9  # of the estimated Coulomb friction that is fed forward
    friction_preview: float = 0.015  # s ahead at which a joint's direction is judged
    friction_width: float = 0.03  # rad/s over which that direction blurs
    wind_share: float = 0.7  # of the estimated wind force that the base leans into
    wind_smoothing: float = 0.3  # s

    # The model
    servo_lag_share: float = 0.9
    stick_time: float = 0.01  # s in which friction stops a slow joint
    stick_blur: float = 0.01  # rad/s
    grip_trust: float = 0.7  # how far the filter believes that a joint at rest stays there

    # Process noise
    force_noise: float = 0.05  # N
    moment_noise: float = 0.008  # N m
    moment_adaptation: float = 0.8  # weight of the moment changes seen lately
    force_per_moment: float = 4.0  # 1/m: gusts that turn the base also push it
    yaw_moment_share: float = 0.4
    disturbance_noise: float = 0.0005  # of the torque limit
    torque_noise: float = 0.002  # of the torque limit
    stick_noise: float = 0.3  # of the Coulomb friction

    # Sensor noise, as multiples of the robot file's
    position_trust: float = 1.0
    attitude_trust: float = 1.0
    velocity_trust: float = 1.0
    body_rate_trust: float = 1.2
    joint_trust: float = 1.0
    joint_rate_trust: float = 1.2
    encoder_repeats: float = 2.0  # extra variance of a joint angle at rest
    correlation_doubt: float = 8.0  # extra variance of a pose whose noise is correlated
    delay_doubt: float = 0.2  # of the correction for a late rate

    # How far the vehicle may be from its file, at the start
    friction_prior: float = 0.1  # each joint's share, beyond what they have in common
    servo_gain_prior: float = 0.05
    payload_prior: float = 0.12  # of the links' mass
    inertia_prior: float = 0.15
    moment_gain_prior: float = 0.1
    stamp_prior: float = 0.004  # s
    delay_prior: float = 0.002  # s
    velocity_bias_prior: float = 0.4  # of the velocity's noise
