// The last word on every torque. Nothing here is learned.
#pragma once

#include "model/model.hpp"

namespace aeroctl {

// Finite, within the slew limit of `previous`, and within the servos' limits.
Vec3 limited(const Robot& robot, const Vec3& torque, const Vec3& previous);

// The nearest torque that brakes the arm before its joint stops and the rotor keep-out.
Vec3 braked(const Model& model, const State& state, const Dynamics& dynamics, Vec3 torque);

}  // namespace aeroctl
