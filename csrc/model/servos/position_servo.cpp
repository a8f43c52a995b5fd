#include "model/servos/position_servo.hpp"

namespace aeroctl {

PositionServo::PositionServo(const Robot& robot) : robot_(robot), loop_(*robot.position_loop) {}

Servo::Response PositionServo::respond(const ArmCommand& command, const Vec3& torque,
                                       const Vec3& joints, const Vec3& joint_rates,
                                       double dt) const {
  const Vec3 goal = command.angles.value() - robot_.encoder_offsets;
  const Vec3 error = goal - joints - (loop_.delay + dt / 2) * joint_rates;
  const Vec3 demand = clamped(
      loop_.gain.cwiseProduct(error) - loop_.damping.cwiseProduct(joint_rates), robot_.max_torque);
  const double lag = loop_.delay + robot_.torque_lag, at_end = std::exp(-dt / lag);
  return {demand + (1 - at_end) * lag / dt * (torque - demand),
          demand + at_end * (torque - demand)};
}

ArmCommand PositionServo::command_for(const Vec3& torque, const Vec3& joints,
                                      const Vec3& joint_rates) const {
  const Vec3 ahead = joints + (loop_.delay + robot_.period / 2) * joint_rates;
  const Vec3 error = (torque + loop_.damping.cwiseProduct(joint_rates)).cwiseQuotient(loop_.gain);
  const Vec3 steps = (ahead + error + robot_.encoder_offsets) / robot_.joint_step;
  return {torque, Vec3(robot_.joint_step * steps.array().round())};
}

}  // namespace aeroctl
