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

  // Leaning into a wind along the wall, the vehicle carries the arm's weight off its yaw axis, and
  // in a gust that can be more than its rotors can hold. So it draws nearer, by up to `room` m,
  // which folds the arm in. `weight_moment` is that of the arm about its shoulder, N m.
  void spare_yaw(double yaw, double weight_moment, double room, double dt) {
    constexpr double kAttack = 0.4, kRelease = 5, kSpeed = 0.12;  // s, s, m/s
    const Robot& robot = model_.robot();
    const Tuning& tuning = model_.tuning();
    const double lean =
        felt_.dot(Vec3(-std::sin(yaw), std::cos(yaw), 0)) / (robot.mass() * kGravity);
    const double load = std::abs(lean) * weight_moment / robot.max_yaw_moment;
    load_ += (load - load_) * std::min(1.0, dt / (load > load_ ? kAttack : kRelease));
    const double wanted = room * std::clamp((load_ - tuning.yaw_load) / 0.2, 0.0, 1.0);
    const double rate = std::clamp(2 * (wanted - nearer_), -kSpeed, kSpeed);
    nearing_ += (rate - nearing_) * std::min(1.0, dt / 0.12);
    nearer_ += dt * nearing_;
  }

  void forget() { felt_ = absorbed_ = Vec3::Zero(); }

  // The autopilot is sent no acceleration, so it is asked for through the velocity loop's gain.
  Setpoint setpoint(const Motion& base, double yaw) const {
    constexpr double kMaxLean = 0.5;  // m/s
    const Robot& robot = model_.robot();
    Vec3 wind = model_.tuning().wind_share * (felt_ - absorbed_) / robot.mass();
    wind.z() = 0;  // there the estimate mostly shows how far the mass is from the file's
    const Vec3 lean = (base.acceleration - wind).cwiseQuotient(robot.velocity_gain);
    const Vec3 ahead(std::cos(yaw), std::sin(yaw), 0);
    return {base.position + nearer_ * ahead,
            base.velocity + nearing_ * ahead + shortened(lean, kMaxLean), yaw};
  }

 private:
  const Model& model_;
  Vec3 felt_ = Vec3::Zero(), absorbed_ = Vec3::Zero();
  double load_ = 0;                  // share of the yaw authority
  double nearer_ = 0, nearing_ = 0;  // m and m/s
};

}  // namespace aeroctl
