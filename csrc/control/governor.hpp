// Softens the tip law while its torques chatter, as they do on late or sparse poses.
#pragma once

#include "model/robot.hpp"

namespace aeroctl {

class Governor {
 public:
  explicit Governor(const Robot& robot) : goal_(0.87 * robot.max_chatter) {}

  // Scales the law's gains: 1 unless the chatter is near its cap.
  double sharpness() const { return sharpness_; }

  void note(const Vec3& torque_change, double dt) {
    constexpr double kMemory = 0.5, kRate = 0.5, kSoftest = 0.5;  // s, 1/s
    power_ += (torque_change.cwiseAbs2() - power_) * std::min(1.0, dt / kMemory);
    const double excess = std::min(std::sqrt(power_.maxCoeff()) / goal_ - 1, 1.0);
    sharpness_ = std::clamp(sharpness_ - kRate * dt * excess, kSoftest, 1.0);
  }

 private:
  double goal_, sharpness_ = 1;
  Vec3 power_ = Vec3::Zero();
};

}  // namespace aeroctl
