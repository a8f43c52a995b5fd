// What the sensors of the base's position and attitude have in common.
#pragma once

#include "estimation/filter.hpp"

namespace aeroctl {

// The base as the filter expects it `lead` seconds from now.
struct ExpectedBase {
  ExpectedBase(const Filter::Update& update, double lead)
      : linear(update.acceleration().head<3>()),
        angular(update.acceleration().segment<3>(3)),
        position(update.state().position + lead * (update.state().velocity + 0.5 * lead * linear)),
        attitude(rotated(update.state().attitude,
                         lead * (update.state().body_rates + 0.5 * lead * angular))) {}

  Vec3 linear, angular;  // accelerations
  Vec3 position;
  Quaternion attitude;
};

// The Jacobian of the coordinate at `index`, as it will be `lead` seconds from now.
inline VehicleVector coordinate_jacobian(int index, double lead) {
  VehicleVector jacobian = VehicleVector::Unit(index);
  jacobian[ErrorIndex::kVelocity + index] = lead;
  return jacobian;
}

// How far a reading may be from what is expected. The filter's uncertainty widens a gate, but only
// by a limited share. Otherwise waiting would make a jump towards the wall plausible.
struct Gate {
  double width;
  double max_widening;

  // `noise` is the reading's standard deviation, and `sigma` is that of the expected value.
  bool passes(const Vec3& innovation, double noise, double sigma) const {
    constexpr double kNoiseSigmas = 10;
    const double least = width + kNoiseSigmas * noise;
    return innovation.norm() < least + std::min(kOutlierSigmas * sigma, max_widening * least);
  }
};

}  // namespace aeroctl
