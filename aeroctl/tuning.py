"""The one tuning of the estimator and the nominal law, for every condition."""

from aeroctl.files import Record


class Tuning(Record, frozen=True):
    """Noise figures are standard deviations over 10 ms."""

    # The law
    bandwidth: float = 54.7  # rad/s
    damping: float = 0.654
    along_share: float = 0.312  # of the feedback, along the curve
    lead: float = 0.537  # overdrive that hurries the servo's lag
    preview: float = 0.00545  # s by which the curve's acceleration is fed forward early
    friction_share: float = 1.03  # of the estimated Coulomb friction that is fed forward
    friction_preview: float = 0.00786  # s ahead at which a joint's direction is judged
    friction_width: float = 0.0111  # rad/s over which that direction blurs
    wind_share: float = 0.9  # of the estimated wind force that the base leans into
    wind_smoothing: float = 0.2  # s

    # The model
    servo_lag_share: float = 0.807
    stick_time: float = 0.00673  # s in which friction stops a slow joint
    stick_blur: float = 0.00433  # rad/s
    grip_trust: float = 0.401  # how far the filter believes that a joint at rest stays there

    # Process noise
    force_noise: float = 0.0554  # N
    moment_noise: float = 0.0114  # N m
    moment_adaptation: float = 1.2  # weight of the moment changes seen lately
    force_per_moment: float = 5.17  # 1/m: gusts that turn the base also push it
    yaw_moment_share: float = 0.698
    disturbance_noise: float = 0.00025  # of the torque limit
    torque_noise: float = 0.00119  # of the torque limit
    stick_noise: float = 0.452  # of the Coulomb friction

    # Sensor noise, as multiples of the robot file's
    position_trust: float = 1.84
    attitude_trust: float = 2.06
    velocity_trust: float = 1.78
    body_rate_trust: float = 1.72
    joint_trust: float = 2.16
    joint_rate_trust: float = 2.66
    encoder_repeats: float = 1.45  # extra variance of a joint angle at rest
    correlation_doubt: float = 4.4  # extra variance of a pose whose noise is correlated
    delay_doubt: float = 0.0911  # of the correction for a late rate

    # How far the vehicle may be from its file, at the start
    friction_prior: float = 0.153  # each joint's share, beyond what they have in common
    servo_gain_prior: float = 0.0306
    payload_prior: float = 0.0963  # of the links' mass
    inertia_prior: float = 0.132
    moment_gain_prior: float = 0.158
    stamp_prior: float = 0.003  # s
    delay_prior: float = 0.00138  # s
    velocity_bias_prior: float = 0.705  # of the velocity's noise
