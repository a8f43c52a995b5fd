// The controller's own model of the vehicle: rigid bodies, servos, friction and the autopilot.
#pragma once

#include <array>

#include "messages.hpp"
#include "model/friction.hpp"
#include "model/lag.hpp"
#include "model/servos/servo.hpp"
#include "model/springs.hpp"
#include "tuning.hpp"

namespace aeroctl {

// Means over one step. The filter linearises about them.
struct StepMeans {
  Vec9 acceleration = Vec9::Zero();
  Vec3 servo_torque = Vec3::Zero(), rotor_moment = Vec3::Zero();
  Vec3 coulomb = Vec3::Zero();     // each joint's Coulomb friction at a scale of 1, N m
  Vec3 slip = Vec3::Zero();        // the signed share of each joint's Coulomb friction that acts
  Vec3 slip_slope = Vec3::Zero();  // its derivative by the joint's rate, s/rad
  Vec3 sticking = Vec3::Zero();    // 1 for a joint at rest, and 0 for one that slides

  // Only with springs, whose ringing is too quick for one mean to stand for.
  struct Substep {
    Vec3 winding, slip_slope;
  };
  std::array<Substep, kMaxSubsteps> substeps;
};

class Model {
 public:
  Model(const Robot& robot, const Tuning& tuning);

  const Robot& robot() const { return robot_; }
  const Tuning& tuning() const { return tuning_; }
  const Servo& servo() const { return *servo_; }
  const std::optional<SpringModel>& springs() const { return springs_; }

  // What the encoders would read in this state.
  JointReading encoders(const State& state) const {
    const Vec3 angles = state.joints + state.zero_errors;
    if (!springs_) return {angles, state.joint_rates};
    return {angles + springs_->deflection(state), state.motor_rates};
  }

  Dynamics dynamics(const State& state) const {
    return {robot_,        state.joints,       state.body_rates, state.joint_rates,
            state.payload, state.inertia_scale};
  }

  // The command that asks the servos for these joint torques in this state.
  ArmCommand command_for(const Vec3& torque, const State& state) const {
    const JointReading motors = encoders(state);
    return servo_->command_for(torque, motors.angles, motors.rates);
  }

  // The torque on each motor other than its servo's and its Coulomb friction, N m.
  Vec3 passive_torque(const State& state) const {
    const Vec3 viscous = robot_.viscous_friction.cwiseProduct(state.friction_scale);
    return state.joint_disturbance -
           viscous.cwiseProduct(springs_ ? state.motor_rates : state.joint_rates);
  }

  // Each joint's Coulomb friction, at this multiple of the robot file's.
  CoulombFriction friction(const State& state, const Dynamics& dynamics, const Vec3& scale) const {
    return {robot_, scale, springs_ ? state.spring_torque : dynamics.holding_torque};
  }

  // The nine accelerations when the servos give no torque, no joint has Coulomb friction, and each
  // motor turns with its link.
  Vec9 drift(const State& state, const Dynamics& dynamics) const;

  // Moves `state` on by `dt` seconds, which should not be much more than one period.
  StepMeans advance(State& state, const Dynamics& dynamics, const ArmCommand& command,
                    const Setpoint& setpoint, double dt) const;

 private:
  // The signed share of a joint's Coulomb friction that acts, given its motor's rate, its
  // acceleration without that friction, and the deceleration that all of it would give.
  double slip(int joint, double rate, double acceleration, double braking, int substep,
              StepMeans& means) const;

  Robot robot_;
  Tuning tuning_;
  std::optional<SpringModel> springs_;
  int substeps_;
  std::unique_ptr<const Servo> servo_;
  FirstOrderLag rotor_lag_;
};

}  // namespace aeroctl
