// The estimator's and the law's settings. aeroctl/tuning.py holds their values and meanings.
#pragma once

// clang-format off
#define AEROCTL_TUNING(X) \
  X(bandwidth) \
  X(damping) \
  X(along_share) \
  X(lead) \
  X(softening) \
  X(preview) \
  X(friction_share) \
  X(friction_preview) \
  X(friction_width) \
  X(wind_share) \
  X(wind_smoothing) \
  X(yaw_load) \
  X(yaw_room) \
  X(ringing_limit) \
  X(servo_lag_share) \
  X(rate_lag) \
  X(stick_time) \
  X(stick_width) \
  X(stiction_share) \
  X(force_noise) \
  X(moment_noise) \
  X(moment_adaptation) \
  X(force_per_moment) \
  X(yaw_moment_share) \
  X(disturbance_noise) \
  X(torque_noise) \
  X(stick_noise) \
  X(backlash_noise) \
  X(position_noise_scale) \
  X(attitude_noise_scale) \
  X(velocity_noise_scale) \
  X(body_rate_noise_scale) \
  X(joint_noise_scale) \
  X(joint_rate_noise_scale) \
  X(rest_noise_inflation) \
  X(correlation_noise_inflation) \
  X(delay_noise_share) \
  X(friction_prior) \
  X(servo_gain_prior) \
  X(payload_prior) \
  X(inertia_prior) \
  X(moment_gain_prior) \
  X(stamp_prior) \
  X(delay_prior) \
  X(velocity_bias_prior) \
  X(winding_cost) \
  X(change_cost) \
  X(yaw_gain) \
  X(link_noise_share) \
  X(compliance_drift) \
  X(marker_noise_scale) \
  X(tip_noise_scale) \
  X(gyroscope_noise_scale) \
  X(accelerometer_noise_scale) \
  X(marker_stamp_prior) \
  X(tip_shift_prior) \
  X(tip_shift_drift) \
  X(zero_drift) \
  X(tip_offset_prior) \
  X(tip_offset_drift) \
  X(pose_position_drift) \
  X(pose_attitude_drift) \
  X(pose_velocity_drift)
// clang-format on

namespace aeroctl {

struct Tuning {
#define AEROCTL_FIELD(name) double name;
  AEROCTL_TUNING(AEROCTL_FIELD)
#undef AEROCTL_FIELD
};

}  // namespace aeroctl
