// What the critic sees of a tick. Nothing here depends on where the wall is or which way it faces.
// A stored policy depends on every number: a change needs a new policy format version.
#pragma once

#include <array>

#include "control/tip_law.hpp"
#include "estimation/filter.hpp"

namespace aeroctl {

constexpr int kFeatures = 40, kWindow = 8;
constexpr double kFeatureLimit = 5;
using Token = std::array<float, kFeatures>;
using Window = std::array<Token, kWindow>;  // oldest first

// What only a sensor can tell. An imagined tick keeps the slow part and has zero for the rest.
struct Evidence {
  Vec3 joints = Vec3::Zero();                            // the encoders' surprise, in steps
  Vec3 tip = Vec3::Zero(), tip_velocity = Vec3::Zero();  // the pose's surprise, at the tip
  Vec3 lasting_tip = Vec3::Zero();                       // a running mean of `tip`
  double gustiness = 0, noise_correlation = 0;
  double sharpness = 1;  // the governor's

  void update(const Robot& robot, const Filter& filter, const Vec3& tip_in_body, bool new_pose);
  Evidence imagined() const {
    Evidence slow = *this;
    slow.joints = slow.tip = slow.tip_velocity = Vec3::Zero();
    return slow;
  }
};

// Where the tip should be when a torque starts to act, and what comes after.
struct Outlook {
  Motion target;
  Vec3 along;                // the curve's direction, fading to zero at rest
  Vec3 acceleration_change;  // over the next few ticks
  Vec3 left;                 // of the wanted heading
};

// Limited, and padded with zeros.
template <int Size>
Token token_of(const Matrix<Size, 1>& values) {
  Token token{};
  Eigen::Map<Eigen::Matrix<float, Size, 1>>(token.data()) =
      values.cwiseMax(-kFeatureLimit).cwiseMin(kFeatureLimit).template cast<float>();
  return token;
}

Token features(const State& state, const TipLaw& law, const Outlook& outlook,
               const Evidence& evidence, const Vec3& last_residual);

inline void append(const Window& from, const Token& token, Window& to) {
  std::copy(from.begin() + 1, from.end(), to.begin());
  to.back() = token;
}

}  // namespace aeroctl
