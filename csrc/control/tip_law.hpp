// The nominal law: operational-space control of the tip through the whole vehicle's inverse mass.
#pragma once

#include "control/spring_regulator.hpp"

namespace aeroctl {

// The law's torque, and what it worked out on the way. Vectors at the tip are in the world frame.
struct TipLaw {
  // `state` and `target` are for the moment at which the torque will start to act, except that the
  // target's acceleration is taken a little later. `gain_scale` multiplies the gains.
  TipLaw(const Model& model, const SpringRegulator& regulator, const State& state,
         const Dynamics& dynamics, const Motion& target, double gain_scale);
  TipLaw() = default;

  Vec3 torque;
  Vec3 tip, error, velocity_error;  // errors are the tip minus its target
  Mat3 jacobian;                    // tip velocity for each joint rate
  Mat3 response;                    // tip acceleration for each commanded joint torque
  Vec3 wanted_rates;                // of the joints; their signs set the friction feedforward
  Vec3 joint_acceleration;
};

}  // namespace aeroctl
