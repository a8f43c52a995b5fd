// What the controller believes of the vehicle.
#pragma once

#include "model/dynamics.hpp"

namespace aeroctl {

struct State {
  Vec3 position = Vec3::Zero(), velocity = Vec3::Zero();  // world frame
  Quaternion attitude = Quaternion::Identity();           // body to world
  Vec3 body_rates = Vec3::Zero();
  Vec3 joints = Vec3::Zero(), joint_rates = Vec3::Zero();  // of the links

  // Only for an arm with springs. A spring's torque is that of its deflection, without its damping.
  Vec3 spring_torque = Vec3::Zero(), motor_rates = Vec3::Zero();
  Vec3 motor_acceleration = Vec3::Zero();  // the mean over the last step

  // What the actuators give now, after their lags.
  Vec3 servo_torque = Vec3::Zero(), rotor_moment = Vec3::Zero();
  double thrust = 0;

  // Disturbances: whatever the model does not explain, including the autopilot's integrators.
  Vec3 force = Vec3::Zero();   // world frame
  Vec3 moment = Vec3::Zero();  // body frame
  Vec3 joint_disturbance = Vec3::Zero();

  // Parameters: how this vehicle differs from its robot file.
  Vec3 friction_scale = Vec3::Ones(), servo_gain = Vec3::Ones(), compliance_scale = Vec3::Ones();
  Vec3 zero_errors = Vec3::Zero();  // what each encoder reads at zero
  Vec3 tip_offset = Vec3::Zero();   // body frame: from the model's tip to the true one
  double payload = 0;               // kg at the tip, beyond the tool
  double inertia_scale = 1, moment_gain = 1;
};

// The tip in the world frame.
inline Vec3 tip_of(const Robot& robot, const State& state) {
  return state.position +
         state.attitude * (tip_of(robot, ArmAxes(robot, state.joints)) + state.tip_offset);
}

// The force and the moment on the base from the rotors and the disturbances, in the body frame.
inline Matrix<6, 1> base_wrench(const State& state) {
  Matrix<6, 1> wrench;
  wrench << state.attitude.conjugate() * state.force + state.thrust * Vec3::UnitZ(),
      state.moment + state.moment_gain * state.rotor_moment;
  return wrench;
}

}  // namespace aeroctl
