// Motion capture of the base. It defines the world frame, and so shows the autopilot's pose error.
#pragma once

#include "estimation/sensors/marker.hpp"

namespace aeroctl {

struct BaseMarker : Marker<MarkerPose> {
  struct Statistics {
    bool fused = false;  // ever
  };

  static bool fuse(const MarkerPose& pose, double lead, Statistics& statistics,
                   Filter::Update& update) {
    const Robot& robot = update.model().robot();
    const Tuning& tuning = update.model().tuning();
    const State& state = update.state();
    lead -= update.own()[kStampError];
    const ExpectedBase expected(update, lead);
    const Vec3 position = pose.position - expected.position;
    const Vec3 attitude = rotation_between(expected.attitude, pose.attitude);
    if (statistics.fused) {
      if (!kPositionGate.passes(position, robot.marker_position_noise,
                                update.largest_sigma(ErrorIndex::kPosition)) ||
          !kAttitudeGate.passes(attitude, robot.marker_attitude_noise,
                                update.largest_sigma(ErrorIndex::kAttitude))) {
        return false;
      }
    } else {
      if (position.norm() > kMaxFirstShift || attitude.norm() > kMaxFirstTurn) return false;
      statistics.fused = true;
      update.release_biases(ErrorIndex::kPosition, kMaxFirstShift);
      update.release_biases(ErrorIndex::kAttitude, kMaxFirstTurn);
      update.set_bias_drift(ErrorIndex::kPosition, tuning.pose_position_drift);
      update.set_bias_drift(ErrorIndex::kAttitude, tuning.pose_attitude_drift);
      update.set_bias_drift(ErrorIndex::kVelocity, tuning.pose_velocity_drift);
    }
    for (int axis = 0; axis < 3; ++axis) {
      update.fuse_scalar(coordinate_jacobian(ErrorIndex::kPosition + axis, lead),
                         {{kStampError, -state.velocity[axis]}}, position[axis],
                         square(tuning.marker_noise_scale * robot.marker_position_noise));
      update.fuse_scalar(coordinate_jacobian(ErrorIndex::kAttitude + axis, lead),
                         {{kStampError, -state.body_rates[axis]}}, attitude[axis],
                         square(tuning.marker_noise_scale * robot.marker_attitude_noise));
    }
    update.count_towards_gusts();
    update.correct();
    return true;
  }

 private:
  // A first reading that is further than this from the autopilot's pose is of another body, or in
  // another frame.
  static constexpr double kMaxFirstShift = 0.3;   // m
  static constexpr double kMaxFirstTurn = 0.2;    // rad
  static constexpr Gate kPositionGate{0.008, 2};  // m
  static constexpr Gate kAttitudeGate{0.03, 1};   // rad
};

}  // namespace aeroctl
