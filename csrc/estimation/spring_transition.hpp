// How errors pass through the springs in one step. They ring through a large part of a cycle in
// that time, so their derivatives are integrated over the model's own substeps.
#pragma once

#include "estimation/error_state.hpp"

namespace aeroctl {

struct SpringTransition {
  // Where each three rows of `change` begin, after those of the nine mean accelerations.
  static constexpr int kEarlyTorque = 9;  // moves the coordinates beyond what those means do
  static constexpr int kSpringTorque = 12;
  static constexpr int kMotorRates = 15;
  static constexpr int kRows = 18;

  Sensitivity<kRows> change;  // over the step, by the driving states at its start
  Matrix<9, 3> by_spring;     // the linear part is in the world frame
};

// Also completes `linearisation`, whose derivatives are by the states at the end of the step.
SpringTransition linearise_springs(const Model& model, const State& state, const Dynamics& dynamics,
                                   const StepMeans& means, double dt, Linearisation& linearisation);

}  // namespace aeroctl
