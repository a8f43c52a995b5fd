// Soft joint-space control for stowing and unstowing. It needs no pose, so it is the last fallback.
#pragma once

#include "messages.hpp"
#include "model/dynamics.hpp"

namespace aeroctl {

class JointLaw {
 public:
  explicit JointLaw(const Robot& robot) : robot_(robot) {}

  // Without a reading it only bears the arm's weight along the target's path. `payload` is in kg.
  Vec3 torque(const JointReading* reading, const Motion& target, double payload, double dt) {
    // Soft and well damped: a stiff, outstretched arm adds so much inertia that the autopilot's
    // attitude loop oscillates, while a yielding one soaks the oscillation up.
    constexpr double kStiffness = 70, kDamping = 24, kIntegralRate = 1;  // 1/s^2, 1/s, 1/s
    const Vec3& angles = reading ? reading->angles : target.position;
    const Dynamics dynamics(robot_, angles, Vec3::Zero(), Vec3::Zero(), payload, 1);
    // The least inertia that each joint can meet: overstating it would make the loop ring.
    const Vec3 inertia = dynamics.joint_response().diagonal().cwiseInverse();
    Vec3 acceleration = target.acceleration;
    if (reading) {
      const Vec3 pull = kStiffness * clamped(target.position - angles, Vec3::Constant(0.5));
      acceleration += pull + kDamping * (target.velocity - reading->rates);
      integral_ = clamped(integral_ + kIntegralRate * dt * inertia.cwiseProduct(pull),
                          0.1 * robot_.max_torque);
    }
    const Vec3 slip = target.velocity.unaryExpr([](double rate) { return soft_sign(rate, 0.05); });
    return dynamics.holding_torque + inertia.cwiseProduct(acceleration) + integral_ +
           robot_.coulomb_friction.cwiseProduct(slip) +
           robot_.viscous_friction.cwiseProduct(target.velocity);
  }

 private:
  const Robot& robot_;
  Vec3 integral_ = Vec3::Zero();
};

}  // namespace aeroctl
