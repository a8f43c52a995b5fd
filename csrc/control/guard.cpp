#include "control/guard.hpp"

#include "model/workspace.hpp"

namespace aeroctl {
namespace {

constexpr double kSlewRate = 25;   // full torques a second
constexpr double kBraking = 20;    // rad/s: a gap may close no faster than a spring this stiff
constexpr double kWatchGap = 0.1;  // m from a rotor, inside which the keep-out is worked out

}  // namespace

Vec3 limited(const Robot& robot, const Vec3& torque, const Vec3& previous) {
  if (!torque.allFinite()) return previous;
  const Vec3 change = clamped(torque - previous, kSlewRate * robot.period * robot.max_torque);
  return clamped(previous + change, robot.max_torque);
}

Vec3 braked(const Model& model, const State& state, const Dynamics& dynamics, Vec3 torque) {
  const Robot& robot = model.robot();
  const Mat3 response = dynamics.joint_response() * state.servo_gain.asDiagonal();
  const Vec3 drift = model.drift(state, dynamics).tail<3>();
  // `opening` is the gap's gradient by the joint angles.
  const auto keep_open = [&](double gap, const Vec3& opening) {
    const double least =
        -square(kBraking) * std::max(gap, -0.02) - 2 * kBraking * opening.dot(state.joint_rates);
    const double shortfall = least - opening.dot(drift + response * torque);
    if (shortfall > 0) torque += opening * (shortfall / opening.dot(response * opening));
  };
  for (int joint = 0; joint < 3; ++joint) {
    keep_open(state.joints[joint] - robot.min_angle[joint], Vec3::Unit(joint));
    keep_open(robot.max_angle[joint] - state.joints[joint], -Vec3::Unit(joint));
  }
  const double gap = rotor_gap(robot, state.joints);
  if (gap < kWatchGap) {
    constexpr double kStep = 1e-4;
    Vec3 opening;
    for (int joint = 0; joint < 3; ++joint) {
      opening[joint] = (rotor_gap(robot, state.joints + kStep * Vec3::Unit(joint)) - gap) / kStep;
    }
    if (opening.norm() > 0.01) keep_open(gap - kRotorKeepOut, opening);
  }
  return torque;
}

}  // namespace aeroctl
