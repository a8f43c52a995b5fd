// An arm that flexes, as one spring between each motor and its link.
#pragma once

#include <Eigen/LU>

#include "model/state.hpp"

namespace aeroctl {

constexpr int kMaxSubsteps = 16;
constexpr Range kComplianceScale{0.4, 3};

// The nine accelerations for each unit of a spring's torque. `Dynamics` has each motor turning with
// its link, and this takes the motors' inertia out again.
inline Matrix<9, 3> link_response(const Robot& robot, const Dynamics& dynamics) {
  const Mat3 taken_by_links =
      Mat3::Identity() - robot.rotor_inertia.asDiagonal() * dynamics.joint_response();
  return dynamics.inverse_mass.rightCols<3>().lazyProduct(taken_by_links.inverse().eval());
}

// The springs as the model integrates them.
class SpringModel {
 public:
  // Springs too stiff for kMaxSubsteps are modelled as the stiffest that are not.
  explicit SpringModel(const Robot& robot)
      : stiffness_(robot.springs->stiffness), damping_(robot.springs->damping) {
    constexpr double kMaxPhase = 0.75;  // rad of ringing, or time constants of damping, a substep
    constexpr double kSoftening = 0.9;
    const Dynamics arm(robot, (robot.min_angle + robot.max_angle) / 2, Vec3::Zero(), Vec3::Zero(),
                       0, 1);
    const Vec3 response =
        link_response(robot, arm).bottomRows<3>().diagonal() + robot.rotor_inertia.cwiseInverse();
    for (;; stiffness_ *= kSoftening) {
      const double squared =
          (1 + robot.springs->tolerance) * stiffness_.cwiseProduct(response).maxCoeff();
      const double rate = std::max(std::sqrt(squared), damping_ * squared);
      substeps_ = std::max(2, static_cast<int>(std::ceil(robot.period * rate / kMaxPhase)));
      if (substeps_ <= kMaxSubsteps) break;
    }
  }

  int substeps() const { return substeps_; }   // in one period
  double damping() const { return damping_; }  // s
  // N m/rad, as estimated.
  Vec3 stiffness(const State& state) const {
    return stiffness_.cwiseQuotient(state.compliance_scale);
  }
  // rad by which each motor is ahead of its link.
  Vec3 deflection(const State& state) const {
    return state.spring_torque.cwiseQuotient(stiffness(state));
  }
  // N m/s at which each spring's torque changes.
  Vec3 winding(const State& state) const {
    return stiffness(state).cwiseProduct(state.motor_rates - state.joint_rates);
  }

 private:
  Vec3 stiffness_;
  double damping_;
  int substeps_;
};

}  // namespace aeroctl
