// Soft joint-space control for stowing and unstowing. It needs no pose, so it is the last fallback.
#pragma once

#include "messages.hpp"
#include "model/workspace.hpp"

namespace aeroctl {

class JointLaw {
 public:
  explicit JointLaw(const Robot& robot) : robot_(robot) {}

  // A joint whose reading is missing or absurd gets the torque that would keep it on the target's
  // path. That balance is unstable, so while `stowing` it is tipped towards the stop that the joint
  // stows on. `payload` is in kg.
  Vec3 torque(const JointReading* reading, const Motion& target, double payload, double dt,
              bool stowing) {
    // Soft and well damped: a stiff, outstretched arm adds so much inertia that the autopilot's
    // attitude loop oscillates, while a yielding one soaks the oscillation up.
    constexpr double kStiffness = 70, kDamping = 24, kIntegralRate = 1;  // 1/s^2, 1/s, 1/s
    constexpr double kTipping = 0.11;                                    // of the torque limit
    Vec3 angles = target.position, rates = target.velocity, tipping = Vec3::Zero();
    for (int joint = 0; joint < 3; ++joint) {
      if (reading && plausible(robot_, *reading, joint)) {
        angles[joint] = reading->angles[joint];
        rates[joint] = reading->rates[joint];
      } else if (stowing) {
        const double stow = robot_.stow[joint];
        const int side = (stow >= robot_.max_angle[joint]) - (stow <= robot_.min_angle[joint]);
        tipping[joint] = side * kTipping * robot_.max_torque[joint];
      }
    }
    const Dynamics dynamics(robot_, angles, Vec3::Zero(), Vec3::Zero(), payload, 1);
    // The least inertia that each joint can meet: overstating it would make the loop ring.
    const Vec3 inertia = dynamics.joint_response().diagonal().cwiseInverse();
    const Vec3 pull = kStiffness * clamped(target.position - angles, Vec3::Constant(0.5));
    const Vec3 acceleration = target.acceleration + pull + kDamping * (target.velocity - rates);
    integral_ = clamped(integral_ + kIntegralRate * dt * inertia.cwiseProduct(pull),
                        0.1 * robot_.max_torque);
    const Vec3 slip = target.velocity.unaryExpr([](double rate) { return soft_sign(rate, 0.05); });
    return dynamics.holding_torque + inertia.cwiseProduct(acceleration) + integral_ + tipping +
           robot_.coulomb_friction.cwiseProduct(slip) +
           robot_.viscous_friction.cwiseProduct(target.velocity);
  }

 private:
  const Robot& robot_;
  Vec3 integral_ = Vec3::Zero();
};

}  // namespace aeroctl
