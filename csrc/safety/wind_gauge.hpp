// Judges the estimated wind against what the vehicle can hold while it works at the wall, and
// against the wind that the route was planned for.
#pragma once

#include "guidance/sequence.hpp"
#include "model/workspace.hpp"

namespace aeroctl {

class WindGauge {
 public:
  WindGauge(const Robot& robot, const Sequence& sequence)
      : robot_(robot),
        sequence_(sequence),
        working_arm_(robot, sequence.first_joints(), Vec3::Zero(), Vec3::Zero(), 0, 1) {}

  void update(const State& state, double dt) {
    const Vec3 force(state.force.x(), state.force.y(), 0);
    gust_ += (force - gust_) * std::min(1.0, dt / kGustSmoothing);
    mean_ += (force - mean_) * std::min(1.0, dt / kMeanSmoothing);
    // The estimate takes time to find a steady force, and an error in the vehicle's attitude turns
    // with it. Neither is a gust.
    age_ += dt;
    const bool turning = std::abs(wrapped(sequence_.yaw() - sequence_.row().yaw)) > kMaxTurnLeft;
    if (age_ < kSettlingTime || turning) trend_ = gust_;
    trend_ += (gust_ - trend_) * std::min(1.0, dt / kTrendSmoothing);
    variance_ += ((gust_ - trend_).squaredNorm() - variance_) * std::min(1.0, dt / kMeanSmoothing);
  }

  bool over_limit(const State& state) const {
    const double heading_error = std::abs(wrapped(heading_of(state.attitude) - sequence_.yaw()));
    return yaw_load(state.payload) + kLoadPerRadian * heading_error > kMaxYawLoad ||
           mean_.norm() / weight() > kMaxLeanPerMetre * planned_clearance() || over_stated();
  }

 private:
  // A gust may outdo the yaw authority for a moment, because the vehicle takes time to turn. It may
  // do so by less the further the vehicle has turned already.
  static constexpr double kMaxYawLoad = 1.35;     // share of the yaw authority
  static constexpr double kLoadPerRadian = 0.33;  // of that share, for each rad of heading error
  // Gusts grow with the mean wind, and so does the room that they take.
  static constexpr double kMaxLeanPerMetre = 1.18;  // share of the weight, per m of clearance
  static constexpr double kGustSmoothing = 0.2;     // s
  static constexpr double kMeanSmoothing = 3;       // s

  static constexpr double kTrendSmoothing = 1;  // s
  static constexpr double kSettlingTime = 1;    // s
  static constexpr double kMaxTurnLeft = 0.1;   // rad
  // What the estimate may show in still air, as shares of the weight.
  static constexpr double kSteadyError = 0.04;  // a levelling error of 2.3 degrees, or 0.4 m/s^2
  static constexpr double kNoise = 0.01;        // RMS about the trend
  // In standard deviations of the stated wind's force. Hours of that wind stay under both.
  static constexpr double kMaxMeanExcess = 4;
  static constexpr double kMaxFluctuation = 1.8;

  // A light wind's mean force hides among the steady errors, but its gusts do not. They are also
  // what takes the margin, since the autopilot's integrator cancels a steady force.
  bool over_stated() const {
    const std::optional<StatedWind>& stated = sequence_.route().stated_wind();
    if (!stated) return false;
    const double most = stated->mean_force + kMaxMeanExcess * stated->gust_force;
    return mean_.norm() > most + kSteadyError * weight() ||
           variance_ > square(kMaxFluctuation * stated->gust_force) + square(kNoise * weight());
  }

  double weight() const { return robot_.mass() * kGravity; }

  // The share of the yaw authority that the arm's weight takes when the vehicle leans into the wind
  // along the wall. It is for the arm at work, so that it also warns while the arm unfolds.
  double yaw_load(double payload) const {
    const double lean = gust_.dot(left_at(sequence_.row().yaw)) / weight();
    const double weight_moment =
        working_arm_.holding_torque[1] + payload * kGravity * working_arm_.tip.head<2>().norm();
    return std::abs(lean) * weight_moment / robot_.max_yaw_moment;
  }

  double planned_clearance() const {
    const Route::Row& row = sequence_.row();
    const Quaternion level(Eigen::AngleAxisd(row.yaw, Vec3::UnitZ()));
    return rotor_clearance(robot_, row.wall, row.base, level);
  }

  const Robot& robot_;
  const Sequence& sequence_;
  const Dynamics working_arm_;
  Vec3 gust_ = Vec3::Zero();   // N: the level force on the base, lightly filtered
  Vec3 mean_ = Vec3::Zero();   // N: the same, heavily filtered
  Vec3 trend_ = Vec3::Zero();  // N: the slow part of gust_
  double variance_ = 0;        // N^2: the mean square of gust_ about its trend
  double age_ = 0;             // s since the first update
};

}  // namespace aeroctl
