// Moves the arm with no tracker and no pose: for take-off, landing, emergencies and the bench.
#pragma once

#include "control/joint_law.hpp"
#include "model/servos/servo.hpp"
#include "safety/guard.hpp"

namespace aeroctl {

class JointDrive {
 public:
  // `torque` is what is acting now, N m. `payload` is in kg.
  JointDrive(const Robot& robot, const Vec3& torque, double payload)
      : robot_(robot),
        servo_(make_servo(robot, 1, robot.period)),
        ringing_(robot_, kRingingLimit),
        law_(robot_, ringing_),
        torque_(torque),
        payload_(payload) {}
  JointDrive(const JointDrive&) = delete;

  // `extra_torque` is added to the law's.
  ArmCommand step(JointReading reading, const Motion& target, const Vec3& extra_torque, double dt,
                  bool stowing) {
    reading.angles -= robot_.encoder_offsets;
    ringing_.update(&reading, torque_, dt);
    const Vec3 wanted = law_.torque(&reading, target, payload_, dt, stowing) + extra_torque;
    torque_ = limit_torque(robot_, wanted, torque_);
    return law_.command_for(*servo_, torque_);
  }

 private:
  static constexpr double kRingingLimit = 2;  // times the chatter cap

  Robot robot_;
  std::unique_ptr<const Servo> servo_;
  RingingDetector ringing_;
  JointLaw law_;
  Vec3 torque_;
  double payload_;
};

}  // namespace aeroctl
