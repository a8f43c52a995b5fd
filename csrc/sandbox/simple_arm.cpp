#include "sandbox/simple_arm.hpp"

namespace aeroctl {

constexpr double kImmovable = 1e6;     // kg and kg m^2: a base this heavy does not react to the arm
constexpr double kIntegralRate = 1.5;  // 1/s, of the pitch loop

// These bring the observation's numbers to a size near one.
constexpr double kErrorUnit = 0.05;  // m
constexpr double kJointGain = 3;     // per rad
constexpr double kGainAlong = 2;     // per m along the curve
constexpr double kGainAcross = 10;   // per m across it

SimpleArm::SimpleArm(const Robot& robot, double period, const Vec3& least_torque,
                     const Vec3& most_torque, std::vector<Vec3> base, std::vector<Vec3> curve)
    : robot_(robot),
      fixed_(robot),
      period_(period),
      least_torque_(least_torque),
      most_torque_(most_torque),
      base_(std::move(base)),
      curve_(std::move(curve)) {
  if (base_.empty() || curve_.size() < 2) throw std::invalid_argument("the path is too short");
  fixed_.base_mass = kImmovable;
  fixed_.base_inertia.setConstant(kImmovable);
}

Vec3 SimpleArm::torque(const Vec3& action) const {
  return least_torque_ +
         (0.5 * (action.array() + 1) * (most_torque_ - least_torque_).array()).matrix();
}

void SimpleArm::advance(State& state, const Vec3& action) const {
  auto joints = state.segment<3>(kJoints), rates = state.segment<3>(kRates);
  if (last_motion_ != state.head<6>()) {
    last_motion_ = state.head<6>();
    dynamics_ = Dynamics(fixed_, joints, Vec3::Zero(), rates, 0, 1);
  }
  const Vec3 net = torque(action) - dynamics_.holding_torque - dynamics_.bias.tail<3>() -
                   robot_.viscous_friction.cwiseProduct(rates);
  rates += period_ * dynamics_.joint_response() * net;
  joints += period_ * rates;
  for (int joint = 0; joint < 3; ++joint) {
    const double held = std::clamp(joints[joint], robot_.min_angle[joint], robot_.max_angle[joint]);
    if (held != joints[joint]) joints[joint] = held, rates[joint] = 0;
  }

  // Eq. 16-20, with a positive pitch lowering the nose.
  const double stiffness = robot_.attitude_gain.y() * robot_.rate_gain.y();
  const double moment = dynamics_.holding_torque[1] * std::cos(joints[0]) + state[kGust] -
                        stiffness * (state[kPitch] + kIntegralRate * state[kPitchSum]);
  const double inertia = robot_.base_inertia.y();
  state[kPitchRate] =
      (inertia * state[kPitchRate] + period_ * moment) / (inertia + period_ * robot_.rate_gain.y());
  state[kPitch] += period_ * state[kPitchRate];
  state[kPitchSum] += period_ * state[kPitch];
  state[kTick] += 1;
}

Vec3 SimpleArm::tip(const State& state) const {
  const size_t tick = std::min(static_cast<size_t>(state[kTick]), base_.size() - 1);
  return base_[tick] + Eigen::AngleAxisd(state[kPitch], Vec3::UnitY()) *
                           tip_of(robot_, ArmAxes(robot_, state.segment<3>(kJoints)));
}

Vec3 SimpleArm::path_error(const Vec3& point) const {
  const auto from = [&](size_t k) -> Vec3 {
    const Vec3 span = curve_[k + 1] - curve_[k], offset = point - curve_[k];
    return offset - std::clamp(offset.dot(span) / span.squaredNorm(), 0.0, 1.0) * span;
  };
  const auto after = std::partition_point(curve_.begin() + 1, curve_.end() - 1,
                                          [&](const Vec3& at) { return at.y() < point.y(); });
  const size_t abreast = after - curve_.begin() - 1;
  Vec3 best = from(abreast);
  const auto in_range = [&](size_t k) {
    return square(curve_[k].y() - point.y()) < best.squaredNorm();
  };
  const auto keep = [&](const Vec3& other) {
    if (other.squaredNorm() < best.squaredNorm()) best = other;
  };
  for (size_t k = abreast; k > 0 && in_range(k); --k) keep(from(k - 1));
  for (size_t k = abreast + 1; k + 1 < curve_.size() && in_range(k); ++k) keep(from(k));
  return best;
}

SandboxModel::Outcome SimpleArm::outcome_of(const State& state, const Vec3& action) const {
  const Vec3 joints = state.segment<3>(kJoints);
  const bool on_a_stop =
      (joints - robot_.min_angle).cwiseMin(robot_.max_angle - joints).minCoeff() <= 0;
  return {path_error(tip(state)).norm(), torque(action).lpNorm<1>(),
          state.segment<3>(kRates).squaredNorm(), on_a_stop};
}

// Eq. 1, with each number shifted and scaled.
Token SimpleArm::observe(const State& state) const {
  const Vec3 at = tip(state), place = at - 0.5 * (curve_.front() + curve_.back());
  const Vec3 middle = 0.5 * (robot_.min_angle + robot_.max_angle);
  Matrix<10, 1> values;
  values << kJointGain * (state.segment<3>(kJoints) - middle), state.segment<3>(kRates),
      place.cwiseProduct(Vec3(kGainAcross, kGainAlong, kGainAcross)),
      path_error(at).norm() / kErrorUnit;
  return token_of(values);
}

// This task's unit of error is scaled to the meta-policy's. It gives no preview of the curve.
Difficulty SimpleArm::difficulty(const State& state) const {
  const Vec3 error = kMetaErrorUnit / kErrorUnit * path_error(tip(state));
  return {error.norm(), error.z(), 1 - state[kTick] / base_.size(), 0};
}

}  // namespace aeroctl
