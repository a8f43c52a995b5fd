// Motion capture of the tip. It shows the joints' zeros, the springs' sag, the pose's error and any
// error in the arm's dimensions.
#pragma once

#include "estimation/sensors/marker.hpp"

namespace aeroctl {

struct TipMarker : Marker<TipPosition> {
  // The offset has three states, in the body frame. It takes up whatever is wrong with the robot
  // file's dimensions, and drifts because their effect changes with the arm's posture.
  enum { kOffset = Marker::kStates };
  static constexpr int kStates = kOffset + 3;

  static std::array<SensorState, kStates> states(const Model& model) {
    constexpr Range kRange{-kMaxFirstShift, kMaxFirstShift};
    const Tuning& tuning = model.tuning();
    const auto offset = [&](int axis) {
      return SensorState{
          tuning.tip_offset_prior, tuning.tip_offset_drift, kRange, -1, &State::tip_offset, axis};
    };
    return {Marker::states(model)[kStampError], offset(0), offset(1), offset(2)};
  }

  struct Statistics {
    bool fused = false;  // ever
  };

  static bool fuse(const TipPosition& tip, double lead, Statistics& statistics,
                   Filter::Update& update) {
    const Robot& robot = update.model().robot();
    const Tuning& tuning = update.model().tuning();
    const State& state = update.state();
    lead -= update.own()[kStampError];
    const Dynamics dynamics = update.model().dynamics(state);
    const Mat3 rotation = state.attitude.toRotationMatrix();
    Matrix<3, 9> by_coordinate = rotation * dynamics.tip_jacobian;
    by_coordinate.leftCols<3>().setIdentity();
    Vec9 rates;
    rates << state.velocity, state.body_rates, state.joint_rates;
    const Vec3 velocity = by_coordinate * rates;
    const Vec3 innovation = tip.position - state.position -
                            rotation * (dynamics.tip + state.tip_offset) - lead * velocity;
    Matrix<kVehicleStates, 3> jacobians = Matrix<kVehicleStates, 3>::Zero();
    jacobians.middleRows<9>(ErrorIndex::kPosition) = by_coordinate.transpose();
    jacobians.middleRows<9>(ErrorIndex::kVelocity) = lead * by_coordinate.transpose();

    if (!statistics.fused) {
      if (innovation.norm() > kMaxFirstShift) return false;
      statistics.fused = true;
      update.release_biases(ErrorIndex::kPosition, tuning.tip_shift_prior);
      update.release_biases(ErrorIndex::kJoints,
                            kMinZeroPrior + kToleranceSigma * robot.zero_tolerance);
      update.set_bias_drift(ErrorIndex::kPosition, tuning.tip_shift_drift);
      update.set_bias_drift(ErrorIndex::kJoints, tuning.zero_drift);
    } else if (!kGate.passes(innovation, robot.tip_marker_noise, 0)) {
      double variance = 0;
      for (int axis = 0; axis < 3; ++axis) {
        variance += update.variance_of(jacobians.col(axis), {{kOffset, rotation(axis, 0)},
                                                             {kOffset + 1, rotation(axis, 1)},
                                                             {kOffset + 2, rotation(axis, 2)}});
      }
      if (!kGate.passes(innovation, robot.tip_marker_noise, std::sqrt(variance))) return false;
    }
    for (int axis = 0; axis < 3; ++axis) {
      update.fuse_scalar(jacobians.col(axis),
                         {{kStampError, -velocity[axis]},
                          {kOffset, rotation(axis, 0)},
                          {kOffset + 1, rotation(axis, 1)},
                          {kOffset + 2, rotation(axis, 2)}},
                         innovation[axis], square(tuning.tip_noise_scale * robot.tip_marker_noise));
    }
    update.count_towards_gusts();
    update.correct();
    return true;
  }

 private:
  static constexpr double kMinZeroPrior = 0.002;  // rad, even if the file has no tolerance
  // A first reading that is further than this from the model's tip is of another marker. It is
  // under the usual standoff, so that a wrong marker cannot lead the tip into the wall.
  static constexpr double kMaxFirstShift = 0.07;  // m
  static constexpr Gate kGate{0.003, 4};          // m
};

}  // namespace aeroctl
