// Poses arrive late and torques act late. The estimator filters each pose at the tick when it was
// true, then runs forward through the newer joint readings and the torques already sent.
#pragma once

#include <array>
#include <optional>

#include "estimation/filter.hpp"

namespace aeroctl {

class Estimator {
 public:
  static constexpr double kMaxPoseAge = 0.15;  // s

  explicit Estimator(const Model& model) : model_(model) {}

  void start(double time, const Pose& pose, const JointReading& joints);
  // Either reading is null if it is missing or unfit. True if the pose was believed.
  bool update(double time, const Pose* pose, const JointReading* joints);
  // What left the guard in this tick.
  void record(const Vec3& torque, const Setpoint& setpoint);

  const Filter& present() const { return present_; }
  // The state one period from now, when this tick's torque will start to act.
  State predicted(const Setpoint& setpoint) const;

 private:
  static constexpr long kTicks = 128;

  struct Tick {
    double time;
    std::optional<JointReading> joints;
    Vec3 torque;
    Setpoint setpoint;
  };

  Tick& tick(long index) { return ticks_[index % kTicks]; }
  const Tick& tick(long index) const { return ticks_[index % kTicks]; }
  const Vec3& torque_acting(double time, long newest) const;
  void run(Filter& filter, long from, long to) const;

  const Model& model_;
  std::array<Tick, kTicks> ticks_;
  long newest_ = 0, anchored_ = 0;
  Filter anchor_;   // at the tick of the newest pose
  Filter present_;  // at the newest tick
  Vec3 first_torque_;
};

}  // namespace aeroctl
