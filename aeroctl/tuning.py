"""The one tuning of the estimator and the nominal law, for every condition."""

from aeroctl.files import Record


class Tuning(Record, frozen=True):
    """Noise figures are standard deviations over 10 ms."""

    # The law
    bandwidth: float = 50.6  # rad/s
    damping: float = 0.821
    along_share: float = 0.489  # of the feedback, along the curve
    lead: float = 0.247  # overdrive that hurries the servo's lag
    preview: float = 0.00381  # s by which the curve's acceleration is fed forward early
    friction_share: float = 1.06  # of the estimated Coulomb friction that is fed forward
    friction_preview: float = 0.0141  # s ahead at which a joint's direction is judged
    friction_width: float = 0.0199  # rad/s over which that direction blurs
    wind_share: float = 0.9  # of the estimated wind force that the base leans into
    wind_smoothing: float = 0.2  # s

    # The model
    servo_lag_share: float = 0.819
    stick_time: float = 0.00818  # s in which friction stops a slow joint
    stick_blur: float = 0.0061  # rad/s
    grip_trust: float = 0.537  # how far the filter believes that a joint at rest stays there

    # Process noise
    force_noise: float = 0.0962  # N
    moment_noise: float = 0.00919  # N m
    moment_adaptation: float = 1.07  # weight of the moment changes seen lately
    force_per_moment: float = 6.19  # 1/m: gusts that turn the base also push it
    yaw_moment_share: float = 0.485
    disturbance_noise: float = 0.000133  # of the torque limit
    torque_noise: float = 0.00165  # of the torque limit
    stick_noise: float = 0.392  # of the Coulomb friction

    # Sensor noise, as multiples of the robot file's
    position_trust: float = 1.24
    attitude_trust: float = 1.49
    velocity_trust: float = 1.38
    body_rate_trust: float = 1.62
    joint_trust: float = 1.56
    joint_rate_trust: float = 2.37
    encoder_repeats: float = 1.61  # extra variance of a joint angle at rest
    correlation_doubt: float = 6.62  # extra variance of a pose whose noise is correlated
    delay_doubt: float = 0.0988  # of the correction for a late rate

    # How far the vehicle may be from its file, at the start
    friction_prior: float = 0.143  # each joint's share, beyond what they have in common
    servo_gain_prior: float = 0.0211
    payload_prior: float = 0.097  # of the links' mass
    inertia_prior: float = 0.122
    moment_gain_prior: float = 0.129
    stamp_prior: float = 0.00129  # s
    delay_prior: float = 0.00293  # s
    velocity_bias_prior: float = 0.419  # of the velocity's noise
