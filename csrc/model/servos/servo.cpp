#include "model/servos/servo.hpp"

#include "model/servos/current_servo.hpp"
#include "model/servos/position_servo.hpp"

namespace aeroctl {

std::unique_ptr<const Servo> make_servo(const Robot& robot, double lag_share, double usual_step) {
  if (robot.position_loop) return std::make_unique<PositionServo>(robot, lag_share);
  return std::make_unique<CurrentServo>(robot.torque_lag * lag_share, usual_step);
}

}  // namespace aeroctl
