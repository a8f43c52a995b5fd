// The reward of one tick (eq. 23-24), with a term added for the change of torque.
#pragma once

#include <algorithm>

namespace aeroctl {

struct Reward {
  double position_weight, error_radius, torque_weight, rate_weight, violation_weight, change_weight;

  // `error` is the tip's distance from the curve (eq. 22) and `effort` the sum of |torque|;
  // `change` and `motion` are the squared sizes of the torque's change and of the joint rates.
  double operator()(double error, double effort, double change, double motion,
                    bool violation) const {
    return position_weight * (1 - std::min(error / error_radius, 1.0)) - torque_weight * effort -
           change_weight * change - rate_weight * motion - violation_weight * violation;
  }
};

}  // namespace aeroctl
