// Soft joint-space control, for stowing and unstowing. It needs no pose, so an abort can use it.
#pragma once

#include "control/ringing_detector.hpp"
#include "model/servos/servo.hpp"

namespace aeroctl {

class JointLaw {
 public:
  JointLaw(const Robot& robot, const RingingDetector& ringing) : robot_(robot), ringing_(ringing) {}

  // The torque that follows `target`, in N m. `payload` is in kg, and `reading` may be null.
  //
  // A joint whose reading is missing or implausible gets the torque that would keep it on the
  // target's path. That balance is unstable, so while `stowing` the joint is also pushed towards
  // the stop on which it stows.
  Vec3 torque(const JointReading* reading, const Motion& target, double payload, double dt,
              bool stowing) {
    path_ = target;
    Vec3 angles = target.position, rates = target.velocity, stow_push = Vec3::Zero();
    for (int joint = 0; joint < 3; ++joint) {
      if (reading && plausible(robot_, *reading, joint)) {
        angles[joint] = reading->angles[joint];
        rates[joint] = reading->rates[joint];
        path_.position[joint] =
            std::clamp(target.position[joint], angles[joint] - kMaxLead, angles[joint] + kMaxLead);
      } else if (stowing) {
        const double stow = robot_.stow[joint];
        const int side = (stow >= robot_.max_angle[joint]) - (stow <= robot_.min_angle[joint]);
        stow_push[joint] = side * kStowPush * robot_.max_torque[joint];
      }
    }
    const Dynamics dynamics(robot_, angles, Vec3::Zero(), Vec3::Zero(), payload, 1);
    // This is the least inertia that each joint can meet. Overstating it would make the loop ring.
    const Vec3 inertia = dynamics.joint_response().diagonal().cwiseInverse();
    const Vec3 proportional =
        kStiffness * clamped(target.position - angles, Vec3::Constant(kMaxError));
    // Springs need a softer law that does not answer to their ringing. It is not as soft as the tip
    // law's, because it has no estimate of the payload to go by.
    const bool springy = robot_.springs || ringing_.gain_scale() < 1;
    const double gain_scale = springy ? kSpringGainScale : 1;
    const double cutoff =
        kRateCutoff * std::min(gain_scale, kCutoffPerGain * ringing_.gain_scale());
    const double blend = springy ? std::min(1.0, dt * cutoff) : 1;
    rate_error_ += blend * (target.velocity - rates - rate_error_);
    const Vec3 acceleration =
        target.acceleration + gain_scale * (proportional + kDamping * rate_error_);
    integral_ = clamped(integral_ + kIntegralRate * dt * inertia.cwiseProduct(proportional),
                        kMaxIntegral * robot_.max_torque);
    const Vec3 slip =
        target.velocity.unaryExpr([](double rate) { return soft_sign(rate, kFrictionWidth); });
    return dynamics.holding_torque + inertia.cwiseProduct(acceleration) + integral_ + stow_push +
           robot_.coulomb_friction.cwiseProduct(slip) +
           robot_.viscous_friction.cwiseProduct(target.velocity);
  }

  // The command for `torque` on the way to the last target. A position servo's goal is set off from
  // the target, not from the reading, so its own loop follows the path even with no reading.
  ArmCommand command_for(const Servo& servo, const Vec3& torque) const {
    return servo.command_for(torque, path_.position, path_.velocity);
  }

 private:
  // The law is soft and well damped. A stiff, outstretched arm adds so much inertia that the
  // autopilot's attitude loop oscillates, while a yielding arm damps that oscillation.
  static constexpr double kStiffness = 70;        // 1/s^2
  static constexpr double kDamping = 24;          // 1/s
  static constexpr double kIntegralRate = 1;      // 1/s
  static constexpr double kMaxError = 0.5;        // rad, past which the torque grows no more
  static constexpr double kMaxLead = 0.03;        // rad by which a goal may lead a joint that lags
  static constexpr double kMaxIntegral = 0.1;     // share of the torque limit
  static constexpr double kStowPush = 0.11;       // share of the torque limit
  static constexpr double kFrictionWidth = 0.05;  // rad/s over which friction changes sign
  static constexpr double kSpringGainScale = 0.5;
  static constexpr double kRateCutoff = 60;       // rad/s, times the gain scale
  static constexpr double kCutoffPerGain = 1.25;  // so that a second ringing lowers the cutoff

  const Robot& robot_;
  const RingingDetector& ringing_;
  Vec3 rate_error_ = Vec3::Zero();  // rad/s, filtered
  Motion path_;                     // the last target, brought near the reading
  Vec3 integral_ = Vec3::Zero();
};

}  // namespace aeroctl
