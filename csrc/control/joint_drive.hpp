// Moves the arm with no tracker and no pose: for take-off, landing, emergencies and the bench.
#pragma once

#include "control/guard.hpp"
#include "control/joint_law.hpp"

namespace aeroctl {

class JointDrive {
 public:
  // From the torque that is acting now. `payload` is in kg.
  JointDrive(const Robot& robot, const Vec3& torque, double payload)
      : robot_(robot), law_(robot_), torque_(torque), payload_(payload) {}
  JointDrive(const JointDrive&) = delete;

  // `push` is added to the law's torque.
  const Vec3& step(const JointReading& reading, const Motion& target, const Vec3& push, double dt,
                   bool stowing) {
    const Vec3 wanted = law_.torque(&reading, target, payload_, dt, stowing) + push;
    return torque_ = limited(robot_, wanted, torque_);
  }

 private:
  Robot robot_;
  JointLaw law_;
  Vec3 torque_;
  double payload_;
};

}  // namespace aeroctl
