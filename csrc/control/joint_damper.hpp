// The joint law's damping. It backs off on a springy arm, whether or not the robot file says so.
//
// Above a spring's resonance a servo turns only its own rotor. Damping that suits the whole link is
// then too strong, and comes too late, so it feeds the ringing. Less of it, low-passed, does not.
#pragma once

#include "model/robot.hpp"

namespace aeroctl {

class JointDamper {
 public:
  explicit JointDamper(const Robot& robot)
      : max_change_(kRingingChange * robot.max_chatter), softness_(robot.springs ? 1 : 0) {}

  // The accelerations that damp `rate_error`, rad/s^2. `inertia` turns them into torques.
  Vec3 acceleration(const Vec3& rate_error, const Vec3& inertia, double dt) {
    const double blend = softness_ > 0 ? -std::expm1(-dt / (softness_ * kSoftFilterTime)) : 1;
    const Vec3 change = blend * (rate_error - filtered_);
    filtered_ += change;
    const double gain = kGain + softness_ * (kSoftGain - kGain);
    const bool jumped = gain * inertia.cwiseProduct(change).cwiseAbs().maxCoeff() > max_change_;
    jump_share_ += std::min(1.0, dt / kAveragingTime) * (jumped - jump_share_);
    if (jump_share_ > kRingingShare) {
      softness_ = std::min(softness_ + dt / kSofteningTime, kMaxSoftness);
    }
    return gain * filtered_;
  }

 private:
  static constexpr double kGain = 24;              // 1/s, at a softness of 0
  static constexpr double kSoftGain = 16;          // 1/s, at a softness of 1
  static constexpr double kSoftFilterTime = 0.02;  // s, likewise
  static constexpr double kMaxSoftness = 1.5;      // past this the whole arm would sway instead
  static constexpr double kRingingChange = 0.3;    // of the chatter cap: a jump of the torque
  static constexpr double kRingingShare = 0.4;     // of ticks with a jump; one knock gives fewer
  static constexpr double kAveragingTime = 0.1;    // s, for that share
  static constexpr double kSofteningTime = 0.15;   // s of ringing that add 1 to the softness

  double max_change_;  // N m
  double softness_;    // never falls, since the arm stays as springy as it was
  double jump_share_ = 0;
  Vec3 filtered_ = Vec3::Zero();
};

}  // namespace aeroctl
