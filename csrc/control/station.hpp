// Turns the base's wanted motion into a setpoint that the autopilot follows closely in wind.
#pragma once

#include "model/model.hpp"

namespace aeroctl {

class StationKeeper {
 public:
  explicit StationKeeper(const Model& model) : model_(model) {}

  // Learns of the air's force on the base, N in the world frame.
  void feel(const Vec3& force, double dt) {
    const Robot& robot = model_.robot();
    felt_ += (force - felt_) * std::min(1.0, dt / model_.tuning().wind_smoothing);
    // The autopilot's integrator takes over a lasting force at this rate.
    const Vec3 rate = robot.velocity_integral_gain.cwiseQuotient(robot.velocity_gain);
    absorbed_ += dt * rate.cwiseProduct(felt_ - absorbed_);
  }

  void forget() { felt_ = absorbed_ = Vec3::Zero(); }

  // The autopilot is sent no acceleration, so it is asked for through the velocity loop's gain.
  Setpoint setpoint(const Motion& base, double yaw) const {
    constexpr double kMaxLean = 0.5;  // m/s
    const Robot& robot = model_.robot();
    Vec3 wind = model_.tuning().wind_share * (felt_ - absorbed_) / robot.mass();
    wind.z() = 0;  // there the estimate mostly shows how far the mass is from the file's
    const Vec3 lean = (base.acceleration - wind).cwiseQuotient(robot.velocity_gain);
    return {base.position, base.velocity + shortened(lean, kMaxLean), yaw};
  }

 private:
  const Model& model_;
  Vec3 felt_ = Vec3::Zero(), absorbed_ = Vec3::Zero();
};

}  // namespace aeroctl
