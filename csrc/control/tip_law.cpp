#include "control/tip_law.hpp"

#include <Eigen/LU>

namespace aeroctl {
namespace {

// Past this error the pull grows no more, so that a large one cannot shake the vehicle.
constexpr double kMaxPull = 0.008;  // m

}  // namespace

TipLaw::TipLaw(const Model& model, const State& state, const Dynamics& dynamics,
               const Motion& target, double sharpness) {
  const Robot& robot = model.robot();
  const Tuning& tuning = model.tuning();
  const Mat3 rotation = state.attitude.toRotationMatrix();
  const Matrix<3, 9> whole = rotation.lazyProduct(dynamics.tip_jacobian);
  jacobian = whole.rightCols<3>();
  tip = state.position + rotation * dynamics.tip;
  error = tip - target.position;
  velocity_error = state.velocity + whole.middleCols<3>(3) * state.body_rates +
                   jacobian * state.joint_rates - target.velocity;

  const double omega = sharpness * tuning.bandwidth;
  Vec3 feedback =
      square(omega) * shortened(error, kMaxPull) + 2 * tuning.damping * omega * velocity_error;
  // Running early or late along the curve is no error, so that direction is held more softly.
  const Vec3 along = target.velocity / std::sqrt(target.velocity.squaredNorm() + square(0.05));
  feedback -= (1 - tuning.along_share) * along.dot(feedback) * along;

  const Vec9 drift = model.drift(state, dynamics);
  const Vec3 coasting =
      whole.lazyProduct(drift) + rotation * dynamics.tip_bias - kGravity * Vec3::UnitZ();
  const Mat3 by_torque = whole.lazyProduct(dynamics.inverse_mass.rightCols<3>());
  // Slightly damped, to stay finite where the arm is straight.
  Mat3 normal = by_torque * by_torque.transpose();
  normal.diagonal().array() += 1e-6 * normal.trace();
  const Vec3 net =
      by_torque.transpose() * (normal.inverse() * (target.acceleration - feedback - coasting));

  joint_acceleration = drift.tail<3>() + dynamics.joint_response() * net;
  wanted_rates = state.joint_rates + tuning.friction_preview * joint_acceleration;
  for (int joint = 0; joint < 3; ++joint) {
    const double friction = tuning.friction_share * robot.coulomb_friction[joint] *
                            state.friction_scale[joint] *
                            soft_sign(wanted_rates[joint], tuning.friction_width);
    torque[joint] = (net[joint] + friction) / state.servo_gain[joint];
  }
  torque = state.servo_torque + sharpness * (1 + tuning.lead) * (torque - state.servo_torque);
  response = by_torque * state.servo_gain.asDiagonal();
}

}  // namespace aeroctl
