// Folds the arm to stow and keeps it there, with no tracker: for take-off, landing and emergencies.
#pragma once

#include "control/guard.hpp"
#include "control/joint_law.hpp"
#include "estimation/screen.hpp"
#include "guidance/glide.hpp"

namespace aeroctl {

class Folder {
 public:
  // From these angles, and from the torque that is acting now.
  Folder(const Robot& robot, const Vec3& joints, const Vec3& torque, double duration)
      : robot_(robot), law_(robot_), glide_({joints}, robot.stow, duration), torque_(torque) {}
  Folder(const Folder&) = delete;

  // A joint whose reading is missing or absurd is taken to be where it should be.
  const Vec3& step(JointReading reading, double dt) {
    time_ += dt;
    const Motion target = glide_.at(time_);
    for (int joint = 0; joint < 3; ++joint) {
      if (!plausible(robot_, reading, joint)) {
        reading.angles[joint] = target.position[joint];
        reading.rates[joint] = target.velocity[joint];
      }
    }
    return torque_ = limited(robot_, law_.torque(&reading, target, 0, dt), torque_);
  }

 private:
  Robot robot_;
  JointLaw law_;
  Glide glide_;
  Vec3 torque_;
  double time_ = 0;
};

}  // namespace aeroctl
