// Lowers the laws' gains for good if the arm rings, as it does when it is springier than its file.
//
// A law that takes the arm to be rigid feeds its ringing, because the torque comes half a cycle
// late. The motors then swing faster than any torque could swing a rigid arm.
#pragma once

#include <utility>

#include "messages.hpp"
#include "model/workspace.hpp"

namespace aeroctl {

class RingingDetector {
 public:
  // `limit` is a multiple of the robot's chatter cap.
  RingingDetector(const Robot& robot, double limit) : robot_(robot) {
    const Dynamics arm(robot, (robot.min_angle + robot.max_angle) / 2, Vec3::Zero(), Vec3::Zero(),
                       0, 1);
    const Vec3 response = robot.springs ? robot.rotor_inertia.cwiseInverse().eval()
                                        : arm.joint_response().diagonal().eval();
    threshold_ = (limit * robot.max_chatter * robot.period * response).array() +
                 kNoiseSigmas * robot.joint_rate_noise;
  }

  // The factor on the gains. It is 1 until the arm has rung.
  double gain_scale() const { return gain_scale_; }
  // Whether it has rung even at the lowest gains.
  bool persists() const { return persists_; }

  // `reading` may be null.
  void update(const JointReading* reading, double dt) {
    quiet_for_ -= dt;
    for (int joint = 0; joint < 3; ++joint) {
      const bool valid = reading && plausible(robot_, *reading, joint);
      const double rate = valid ? reading->rates[joint] : std::nan("");
      const double change = rate - std::exchange(rates_[joint], rate);
      const double swing = (change - std::exchange(changes_[joint], change)) / threshold_[joint];
      if (std::isnan(swing) || quiet_for_ > 0) continue;
      mean_square_[joint] += (std::min(square(swing), kMaxSquare) - mean_square_[joint]) *
                             std::min(1.0, robot_.period / kAveragingTime);
    }
    if (mean_square_.maxCoeff() < 1) return;
    persists_ = gain_scale_ == kMinGainScale;
    gain_scale_ = std::max(kMinGainScale, std::min(kFirstGainScale, kStep * gain_scale_));
    mean_square_.setZero();
    quiet_for_ = kDecayTime;
  }

 private:
  static constexpr double kNoiseSigmas = 5;  // of a rate's noise, twice its second difference's
  static constexpr double kAveragingTime = 0.12;  // s
  static constexpr double kMaxSquare = 3;         // so that one knock on a stop does not count
  static constexpr double kDecayTime = 0.25;      // s for the ringing to die down after a change
  static constexpr double kFirstGainScale = 0.5;
  static constexpr double kStep = 0.66;  // the factor for each time after the first
  static constexpr double kMinGainScale = 0.25;

  const Robot& robot_;
  Vec3 threshold_;  // rad/s: the RMS second difference of a joint's rate
  Vec3 rates_ = Vec3::Constant(std::nan("")), changes_ = rates_;
  Vec3 mean_square_ = Vec3::Zero();
  double quiet_for_ = 0;
  double gain_scale_ = 1;
  bool persists_ = false;
};

}  // namespace aeroctl
