#include "model/servos/position_servo.hpp"

namespace aeroctl {

Vec3 PositionServo::idle_goals(const Vec3& joints, const Vec3& joint_rates, double ahead) const {
  const Vec3 back_emf = loop_.damping.cwiseProduct(joint_rates);
  return robot_.encoder_offsets + joints + (ahead - robot_.torque_lag) * joint_rates +
         back_emf.cwiseQuotient(loop_.gain);
}

Servo::Response PositionServo::respond(const ArmCommand& command, const Vec3&, const Vec3& joints,
                                       const Vec3& joint_rates, double elapsed, double dt) const {
  const auto torque = [&](const Vec3& goals, double ahead) {
    return clamped(loop_.gain.cwiseProduct(goals - idle_goals(joints, joint_rates, ahead)),
                   robot_.max_torque);
  };
  const Vec3& goals = command.angles.value();
  const Vec3 earlier = command.earlier_angles.value_or(goals);
  const double waiting = std::clamp((delay() - elapsed) / dt, 0.0, 1.0);  // share of the step
  return {torque(goals + waiting * (earlier - goals), dt / 2),
          torque(waiting < 1 ? goals : earlier, dt)};
}

ArmCommand PositionServo::command_for(const Vec3& torque, const Vec3& joints,
                                      const Vec3& joint_rates) const {
  const Vec3 goals =
      idle_goals(joints, joint_rates, robot_.period / 2) + torque.cwiseQuotient(loop_.gain);
  return {torque, Vec3(robot_.joint_step * (goals / robot_.joint_step).array().round())};
}

}  // namespace aeroctl
