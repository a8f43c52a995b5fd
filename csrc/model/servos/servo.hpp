// The interface of the arm's servos. The laws, the planner and the guard work in joint torques, and
// only a Servo knows what an ArmCommand means. Each kind of servo is one header in this folder.
#pragma once

#include <memory>

#include "messages.hpp"
#include "model/robot.hpp"

namespace aeroctl {

// Torques are in N m, before the estimated servo gain. Angles are in rad and rates in rad/s.
class Servo {
 public:
  struct Response {
    Vec3 mean;    // torque over the step
    Vec3 at_end;  // torque when the step ends
  };

  virtual ~Servo() = default;

  // What the servos give over `dt` seconds under `command`, from giving `torque` at the start.
  // The command arrived `elapsed` seconds before that.
  virtual Response respond(const ArmCommand& command, const Vec3& torque, const Vec3& joints,
                           const Vec3& joint_rates, double elapsed, double dt) const = 0;

  // The command under which the servos settle at `torque`. It must be finite even if a joint's
  // angle or rate is not, because the arm is still driven when an encoder has failed.
  virtual ArmCommand command_for(const Vec3& torque, const Vec3& joints,
                                 const Vec3& joint_rates) const = 0;

  // The seconds from a command's arrival until the servos act on it.
  virtual double delay() const { return 0; }
  // The torque that they lose under a steady command, for each unit of rate.
  virtual Vec3 damping() const { return Vec3::Zero(); }
};

// The servos that the robot has. `lag_share` scales the lag in its file, and `usual_step` is the
// `dt` that respond() will mostly be given.
std::unique_ptr<const Servo> make_servo(const Robot& robot, double lag_share, double usual_step);

}  // namespace aeroctl
