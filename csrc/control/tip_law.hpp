// The nominal law: operational-space control of the tip through the whole vehicle's inverse mass.
#pragma once

#include "model/model.hpp"

namespace aeroctl {

// All in the world frame.
struct TipLaw {
  // `state` is the one at which the torque will start to act, and `target` is for that moment,
  // with its acceleration taken a little later. `sharpness` scales the gains.
  TipLaw(const Model& model, const State& state, const Dynamics& dynamics, const Motion& target,
         double sharpness);
  TipLaw() = default;

  Vec3 torque;
  Vec3 tip, error, velocity_error;  // errors are the tip minus its target
  Mat3 jacobian;                    // tip velocity for each joint rate
  Mat3 response;                    // tip acceleration for each commanded joint torque
  Vec3 wanted_rates;                // of the joints, by which friction is fed forward
  Vec3 joint_acceleration;
};

}  // namespace aeroctl
