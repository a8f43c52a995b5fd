// The reward of one tick (eq. 23-24), with a term added for the change of torque.
#pragma once

#include "geometry.hpp"

namespace aeroctl {

struct Reward {
  double position_weight, error_radius, torque_weight, rate_weight, violation_weight, change_weight;

  // `error` is the tip's distance from the curve (eq. 22).
  double operator()(double error, const Vec3& torque, const Vec3& torque_change,
                    const Vec3& joint_rates, bool violation) const {
    return position_weight * (1 - std::min(error / error_radius, 1.0)) -
           torque_weight * torque.lpNorm<1>() - rate_weight * joint_rates.squaredNorm() -
           violation_weight * violation - change_weight * torque_change.squaredNorm();
  }
};

}  // namespace aeroctl
