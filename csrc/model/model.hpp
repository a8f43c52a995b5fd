// The controller's own model of the vehicle: rigid bodies, servos, friction and the autopilot.
#pragma once

#include "messages.hpp"
#include "model/dynamics.hpp"
#include "model/lag.hpp"
#include "model/servos/servo.hpp"
#include "tuning.hpp"

namespace aeroctl {

struct State {
  Vec3 position = Vec3::Zero(), velocity = Vec3::Zero();  // world frame
  Quaternion attitude = Quaternion::Identity();           // body to world
  Vec3 body_rates = Vec3::Zero();
  Vec3 joints = Vec3::Zero(), joint_rates = Vec3::Zero();

  // What the actuators give now, after their lags.
  Vec3 servo_torque = Vec3::Zero(), rotor_moment = Vec3::Zero();
  double thrust = 0;

  // Disturbances: whatever the model does not explain, including the autopilot's integrators.
  Vec3 force = Vec3::Zero();   // world frame
  Vec3 moment = Vec3::Zero();  // body frame
  Vec3 joint_disturbance = Vec3::Zero();

  // Parameters: how this vehicle differs from its robot file.
  Vec3 friction_scale = Vec3::Ones(), servo_gain = Vec3::Ones();
  double payload = 0;  // kg at the tip, beyond the tool
  double inertia_scale = 1, moment_gain = 1;
};

// The tip in the world frame.
inline Vec3 tip_of(const Robot& robot, const State& state) {
  return state.position + state.attitude * tip_of(robot, ArmAxes(robot, state.joints));
}

// The force and the moment on the base from the rotors and the disturbances, in the body frame.
inline Matrix<6, 1> base_wrench(const State& state) {
  Matrix<6, 1> wrench;
  wrench << state.attitude.conjugate() * state.force + state.thrust * Vec3::UnitZ(),
      state.moment + state.moment_gain * state.rotor_moment;
  return wrench;
}

// Means over one step. The filter linearises about them.
struct StepMeans {
  Vec9 acceleration = Vec9::Zero();
  Vec3 servo_torque = Vec3::Zero(), rotor_moment = Vec3::Zero();
  Vec3 slip = Vec3::Zero();        // the signed share of each joint's Coulomb friction that acts
  Vec3 slip_slope = Vec3::Zero();  // its derivative by the joint's rate, s/rad
  Vec3 sticking = Vec3::Zero();    // 1 for a joint at rest, and 0 for one that slides
};

class Model {
 public:
  Model(const Robot& robot, const Tuning& tuning);

  const Robot& robot() const { return robot_; }
  const Tuning& tuning() const { return tuning_; }
  const Servo& servo() const { return *servo_; }

  Dynamics dynamics(const State& state) const {
    return {robot_,        state.joints,       state.body_rates, state.joint_rates,
            state.payload, state.inertia_scale};
  }

  // The command that asks the servos for these joint torques in this state.
  ArmCommand command_for(const Vec3& torque, const State& state) const {
    return servo_->command_for(torque, state.joints, state.joint_rates);
  }

  // The nine accelerations when the servos give no torque and no joint has Coulomb friction.
  Vec9 drift(const State& state, const Dynamics& dynamics) const;

  // Moves `state` on by `dt` seconds, which should not be much more than one period.
  StepMeans advance(State& state, const Dynamics& dynamics, const ArmCommand& command,
                    const Setpoint& setpoint, double dt) const;

 private:
  Robot robot_;
  Tuning tuning_;
  std::unique_ptr<const Servo> servo_;
  FirstOrderLag rotor_lag_;
};

}  // namespace aeroctl
