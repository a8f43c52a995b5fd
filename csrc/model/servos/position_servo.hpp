// A position-controlled servo. Its own loop drives a DC motor in proportion to the angle's error,
// so a goal that is set off from the angle asks for a torque.
#pragma once

#include "model/servos/servo.hpp"

namespace aeroctl {

class PositionServo final : public Servo {
 public:
  // The servo trails a moving goal by damping / gain seconds, and `lag_share` of that is modelled.
  // Too little is safer than too much, since goals that make up for too much undamp the arm.
  PositionServo(const Robot& robot, double lag_share) : robot_(robot), loop_(*robot.position_loop) {
    loop_.damping *= lag_share;
  }

  Response respond(const ArmCommand& command, const Vec3& torque, const Vec3& joints,
                   const Vec3& joint_rates, double elapsed, double dt) const override;
  ArmCommand command_for(const Vec3& torque, const Vec3& joints,
                         const Vec3& joint_rates) const override;

  // The motor's own lag is so short that it counts as more delay.
  double delay() const override { return loop_.delay + robot_.torque_lag; }
  Vec3 damping() const override { return loop_.damping; }

 private:
  // The goals at which the motors give no torque, `ahead` seconds from now.
  Vec3 idle_goals(const Vec3& joints, const Vec3& joint_rates, double ahead) const;

  Robot robot_;
  PositionLoop loop_;
};

}  // namespace aeroctl
