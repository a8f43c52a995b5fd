// Lowers the laws' gains for good if the arm rings, as it does when it is springier than its file.
//
// A law that takes the arm to be rigid feeds its ringing, because the torque comes half a cycle
// late. The motors then swing faster than their torques could swing a rigid arm. A very soft arm
// rings too slowly for that, and shows in torques that keep chattering far over their cap.
#pragma once

#include <utility>

#include "messages.hpp"
#include "model/workspace.hpp"

namespace aeroctl {

class RingingDetector {
 public:
  // `limit` is a multiple of the robot's chatter cap.
  RingingDetector(const Robot& robot, double limit)
      : robot_(robot), chatter_limit_(limit * robot.max_chatter) {
    const Dynamics arm(robot, (robot.min_angle + robot.max_angle) / 2, Vec3::Zero(), Vec3::Zero(),
                       0, 1);
    response_ = robot.period * (robot.springs ? robot.rotor_inertia.cwiseInverse().eval()
                                              : arm.joint_response().diagonal().eval());
    floor_ = (kFloorShare * chatter_limit_ * response_).array() +
             kNoiseSigmas * robot.joint_rate_noise + kRattle * robot.backlash / robot.period;
  }

  // The factor on the gains. It is 1 until the arm has rung.
  double gain_scale() const { return gain_scale_; }
  // Whether it has rung even at the lowest gains.
  bool persists() const { return persists_; }

  // `reading` may be null. `torque` is the last that was commanded, N m.
  void update(const JointReading* reading, const Vec3& torque, double dt) {
    const double weight = std::min(1.0, robot_.period / kAveragingTime);
    const Vec3 step = torque - torque_.value_or(torque);
    torque_ = torque;
    age_ += dt;
    const double margin = age_ < kStartTime ? kStartMargin : kModelMargin;
    explained_ += weight * ((margin * step.cwiseProduct(response_)).cwiseAbs2() - explained_);
    chatter_ +=
        robot_.period / kChatterTime * ((step / chatter_limit_).cwiseAbs2().cwiseMin(1) - chatter_);
    quiet_for_ -= dt;
    for (int joint = 0; joint < 3; ++joint) {
      const bool valid = reading && plausible(robot_, *reading, joint);
      const double rate = valid ? reading->rates[joint] : std::nan("");
      const double change = rate - std::exchange(rates_[joint], rate);
      const double swing = square(change - std::exchange(changes_[joint], change)) /
                           (square(floor_[joint]) + explained_[joint]);
      if (std::isnan(swing) || quiet_for_ > 0) continue;
      mean_square_[joint] += weight * (std::min(swing, kMaxSquare) - mean_square_[joint]);
    }
    if (mean_square_.maxCoeff() < 1 && chatter_.maxCoeff() < kMaxChatter) return;
    persists_ = gain_scale_ == kMinGainScale;
    gain_scale_ = gain_scale_ < 1 ? kMinGainScale : kFirstGainScale;
    mean_square_.setZero();
    chatter_.setZero();
    quiet_for_ = kDecayTime;
  }

 private:
  static constexpr double kNoiseSigmas = 5;    // of a rate's noise, twice its second difference's
  static constexpr double kRattle = 0.4;       // of the gears' play a period, as they knock
  static constexpr double kFloorShare = 0.25;  // of the limit
  // Factors on the swing that the torque explains. A filter that has just started jolts the arm.
  static constexpr double kModelMargin = 1.1;
  static constexpr double kStartMargin = 1.6;
  static constexpr double kStartTime = 0.6;       // s
  static constexpr double kChatterTime = 1;       // s, which is longer than the jolt of a start
  static constexpr double kMaxChatter = 0.55;     // mean square, as a share of the limit's
  static constexpr double kAveragingTime = 0.12;  // s
  static constexpr double kMaxSquare = 3;         // so that one knock on a stop does not count
  static constexpr double kDecayTime = 0.25;      // s for the ringing to die down after a change
  static constexpr double kFirstGainScale = 0.4;
  static constexpr double kMinGainScale = 0.25;

  const Robot& robot_;
  double chatter_limit_;  // N m
  Vec3 chatter_ = Vec3::Zero();
  // A swing is the second difference of a joint's rate, in rad/s.
  Vec3 response_;                  // the swing for each N m by which the torque changes
  Vec3 floor_;                     // the RMS swing that counts as ringing under a steady torque
  Vec3 explained_ = Vec3::Zero();  // the mean square of the swing that the torque explains
  std::optional<Vec3> torque_;
  Vec3 rates_ = Vec3::Constant(std::nan("")), changes_ = rates_;
  Vec3 mean_square_ = Vec3::Zero();
  double age_ = 0, quiet_for_ = 0;  // s
  double gain_scale_ = 1;
  bool persists_ = false;
};

}  // namespace aeroctl
