// The controller's own model, standing in for a vehicle where there is no simulator. It gives a
// tick realistic work to be timed on. It says nothing of how well a real vehicle would be flown.
#pragma once

#include <Eigen/LU>
#include <utility>

#include "model/model.hpp"

namespace aeroctl {

class ModelPlant {
 public:
  // Starts in a level hover, facing along x.
  ModelPlant(const Robot& robot, const Tuning& tuning, const Vec3& position, const Vec3& joints)
      : model_(robot, tuning) {
    state_.position = position;
    state_.joints = joints;
    const Vec9 hover_forces = model_.dynamics(state_).inverse_mass.inverse().col(2) * kGravity;
    state_.thrust = hover_forces[2];
    state_.moment = hover_forces.segment<3>(3);  // as the autopilot's integrator would
    state_.spring_torque = state_.servo_torque = hover_forces.tail<3>();
    acting_ = model_.command_for(state_.servo_torque, state_);
  }

  const State& state() const { return state_; }
  JointReading encoders() const {
    const JointReading reading = model_.encoders(state_);
    return {reading.angles + model_.robot().encoder_offsets, reading.rates};
  }

  // Moves on by one period. The command starts to act when that period ends.
  void advance(const ArmCommand& command, const Setpoint& setpoint) {
    model_.advance(state_, model_.dynamics(state_), std::exchange(acting_, command), setpoint,
                   model_.robot().period);
  }

 private:
  Model model_;
  State state_;
  ArmCommand acting_;
};

}  // namespace aeroctl
