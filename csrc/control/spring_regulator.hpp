// The tip's feedback through springs: a linear-quadratic regulator for each mode of ringing.
//
// With the tip's error written as the spring torque that would make it, each mode obeys
//   error'' = s,   s = torque + damping * torque',   torque'' = frequency^2 * (drive - s),
// where the drive follows the command through the servo's lag. So the gains depend only on the
// mode's frequency, and are tabulated once.
#pragma once

#include <vector>

#include "model/model.hpp"

namespace aeroctl {

class SpringRegulator {
 public:
  // How far the arm is from the motion that is wanted.
  struct Errors {
    Vec3 tip, tip_velocity;  // as spring torques times s^2 and times s
    Vec3 spring_torque;      // N m
    Vec3 motor_torque;       // N m
  };

  // It is empty for a rigid arm.
  explicit SpringRegulator(const Model& model);

  // The torque to add to each motor's, N m. `on_links` has the links' accelerations for each unit
  // of spring torque.
  Vec3 feedback(const State& state, const Mat3& on_links, const Errors& errors) const;

 private:
  using Gains = Matrix<1, 5>;

  Gains gains_at(double frequency) const;

  const Model& model_;
  std::vector<Gains> table_;
};

}  // namespace aeroctl
