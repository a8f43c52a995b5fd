#include "control/tip_law.hpp"

#include <Eigen/LU>

namespace aeroctl {
namespace {

// Past this error the feedback grows no more, so that a large error cannot shake the vehicle.
constexpr double kMaxError = 0.008;       // m
constexpr double kRestSpeed = 0.05;       // m/s below which the target has no clear direction
constexpr double kRegularisation = 1e-6;  // keeps the least squares finite for a straight arm

// The damped least-squares inverse.
Mat3 regularised_inverse(const Mat3& matrix) {
  Mat3 gram = matrix * matrix.transpose();
  gram.diagonal().array() += kRegularisation * gram.trace();
  return matrix.transpose() * gram.inverse();
}

}  // namespace

TipLaw::TipLaw(const Model& model, const SpringRegulator& regulator, const State& state,
               const Dynamics& dynamics, const Motion& target, double gain_scale) {
  const Robot& robot = model.robot();
  const Tuning& tuning = model.tuning();
  const Mat3 rotation = state.attitude.toRotationMatrix();
  const Matrix<3, 9> tip_jacobian = rotation.lazyProduct(dynamics.tip_jacobian);
  jacobian = tip_jacobian.rightCols<3>();
  tip = state.position + rotation * (dynamics.tip + state.tip_offset);
  error = tip - target.position;
  velocity_error = state.velocity + tip_jacobian.middleCols<3>(3) * state.body_rates +
                   jacobian * state.joint_rates - target.velocity;

  // Running early or late along the curve is no error, so that direction is held more softly.
  const Vec3 along = soft_direction(target.velocity, kRestSpeed);
  const Mat3 weight = Mat3::Identity() - (1 - tuning.along_share) * along * along.transpose();
  const double softness = 1 - tuning.softening * (1 - gain_scale);
  const Vec3 offset = square(softness) * weight * norm_limited(error, kMaxError);
  const Vec3 slide = softness * weight * velocity_error;

  const Vec9 drift = model.drift(state, dynamics);
  const Vec3 tip_drift =
      tip_jacobian.lazyProduct(drift) + rotation * dynamics.tip_bias - kGravity * Vec3::UnitZ();
  const Mat3 by_torque = tip_jacobian.lazyProduct(dynamics.inverse_mass.rightCols<3>());
  const Mat3 to_torque = regularised_inverse(by_torque);
  response = by_torque * state.servo_gain.asDiagonal();
  // The net torque is what the servos give beyond the Coulomb friction.
  Vec3 net = to_torque * (target.acceleration - tip_drift);
  const CoulombFriction coulomb = model.friction(state, dynamics, state.friction_scale);
  const auto friction_at = [&](const Vec3& rates) -> Vec3 {
    const Vec3 slip =
        rates.unaryExpr([&](double rate) { return soft_sign(rate, tuning.friction_width); });
    return coulomb.to_overcome(net, tuning.friction_share * slip);
  };

  if (model.springs()) {
    const Matrix<9, 3> by_spring = link_response(robot, dynamics);
    Mat3 to_spring = regularised_inverse(tip_jacobian.lazyProduct(by_spring));
    to_spring.row(0) *= tuning.yaw_gain;
    const Vec3 passive = model.passive_torque(state), friction = friction_at(state.motor_rates);
    const Vec3 wanted_spring =
        net + passive -
        robot.rotor_inertia.cwiseProduct(drift.tail<3>() + dynamics.joint_response() * net);
    const Vec3 given = state.servo_gain.cwiseProduct(state.servo_torque) - friction;
    net += regulator.feedback(
        state, by_spring.bottomRows<3>(),
        {to_spring * offset, to_spring * slide, state.spring_torque - wanted_spring, given - net});
    joint_acceleration = (net + passive - state.spring_torque).cwiseQuotient(robot.rotor_inertia);
    wanted_rates = state.motor_rates + tuning.friction_preview * joint_acceleration;
    // The regulator allows for the servo's lag, so only a change of friction is overdriven.
    torque = (net + friction + (1 + tuning.lead) * (friction_at(wanted_rates) - friction))
                 .cwiseQuotient(state.servo_gain);
  } else {
    const double omega = tuning.bandwidth;
    net -= to_torque * (square(omega) * offset + 2 * tuning.damping * omega * slide);
    joint_acceleration = drift.tail<3>() + dynamics.joint_response() * net;
    wanted_rates = state.joint_rates + tuning.friction_preview * joint_acceleration;
    torque = (net + friction_at(wanted_rates)).cwiseQuotient(state.servo_gain);
    // Lead compensation: overshooting the wanted torque makes up for the servo's lag.
    torque += tuning.lead * (torque - state.servo_torque);
  }
  torque = state.servo_torque + gain_scale * (torque - state.servo_torque);
}

}  // namespace aeroctl
