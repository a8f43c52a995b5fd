// Folds the arm to stow and keeps it there, with no tracker: for take-off, landing and emergencies.
#pragma once

#include "control/guard.hpp"
#include "control/joint_law.hpp"
#include "guidance/glide.hpp"

namespace aeroctl {

class Folder {
 public:
  // From these angles, and from the torque that is acting now. `payload` is in kg.
  Folder(const Robot& robot, const Vec3& joints, const Vec3& torque, double payload,
         double duration)
      : robot_(robot),
        law_(robot_),
        glide_({joints}, robot.stow, duration),
        torque_(torque),
        payload_(payload) {}
  Folder(const Folder&) = delete;

  const Vec3& step(const JointReading& reading, double dt) {
    time_ += dt;
    const Vec3 wanted = law_.torque(&reading, glide_.at(time_), payload_, dt, true);
    return torque_ = limited(robot_, wanted, torque_);
  }

 private:
  Robot robot_;
  JointLaw law_;
  Glide glide_;
  Vec3 torque_;
  double payload_, time_ = 0;
};

}  // namespace aeroctl
