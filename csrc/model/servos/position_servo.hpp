// A position-controlled servo. Its own loop drives a DC motor in proportion to the angle's error,
// so a goal that is set off from the angle asks for a torque.
#pragma once

#include "model/servos/servo.hpp"

namespace aeroctl {

class PositionServo final : public Servo {
 public:
  explicit PositionServo(const Robot& robot);

  Response respond(const ArmCommand& command, const Vec3& torque, const Vec3& joints,
                   const Vec3& joint_rates, double dt) const override;
  ArmCommand command_for(const Vec3& torque, const Vec3& joints,
                         const Vec3& joint_rates) const override;

 private:
  Robot robot_;
  PositionLoop loop_;
};

}  // namespace aeroctl
