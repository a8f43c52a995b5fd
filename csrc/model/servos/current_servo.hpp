// A current-controlled servo. Its command is a torque, which it reaches through a first-order lag.
#pragma once

#include "model/lag.hpp"
#include "model/servos/servo.hpp"

namespace aeroctl {

class CurrentServo final : public Servo {
 public:
  CurrentServo(double time_constant, double usual_step) : lag_(time_constant, usual_step) {}

  Response respond(const ArmCommand& command, const Vec3& torque, const Vec3&, const Vec3&, double,
                   double dt) const override {
    const FirstOrderLag::Decay decay = lag_.over(dt);
    const Vec3 gap = torque - command.torque;
    return {command.torque + decay.mean * gap, command.torque + decay.at_end * gap};
  }

  ArmCommand command_for(const Vec3& torque, const Vec3&, const Vec3&) const override {
    return {torque};
  }

 private:
  FirstOrderLag lag_;
};

}  // namespace aeroctl
