// The kernel's fault checks. A fault is latched, and any fault aborts the flight.
#pragma once

#include "estimation/estimator.hpp"
#include "guidance/sequence.hpp"
#include "safety/contact_detector.hpp"
#include "safety/wind_gauge.hpp"

namespace aeroctl {

enum class Fault {
  kClock,
  kJoints,
  kPose,
  kEstimator,
  kWallClearance,
  kOutOfReach,
  kTracking,
  kUnsettled,
  kContact,
  kWindLimit,
  kMarkerLost,
  kTipMarkerWrong,
  kRinging
};
inline constexpr const char* kFaultNames[] = {
    "clock_fault",    "joints_lost",  "pose_lost",     "estimator_diverged",
    "wall_clearance", "out_of_reach", "tracking_lost", "not_settled",
    "contact",        "wind_limit",   "marker_lost",   "tip_marker_wrong",
    "arm_ringing"};

// Times are in seconds on the kernel's clock.
class FaultMonitor {
 public:
  FaultMonitor(const Robot& robot, const Sequence& sequence, const Estimator& estimator)
      : robot_(robot),
        sequence_(sequence),
        estimator_(estimator),
        contact_(robot),
        wind_(robot, sequence) {}

  // Does nothing once the arm is stowed, since the kernel's work is then over.
  void raise(Fault fault);

  // That the joints, the pose and any base marker have been read lately, that any tip marker is
  // where it is expected, and that the filter is finite.
  void check_estimator(double now);
  // That the rotors will stay clear of the wall, and that the target is within the arm's reach.
  void check_position(const State& state);
  // That the vehicle can hold its heading and its place at the wall in this wind.
  void check_wind(const State& state, double dt);
  // That nothing holds the tip back. `error` is from its target to it, m in the world frame.
  void check_contact(const State& state, const Dynamics& dynamics, const Vec3& error, double dt);
  // That the tip, now `error` m from its target, has not been far from it for too long.
  void check_tracking(double error, double now);
  // Time in which the tip law is not in charge does not count towards that.
  void restart_tracking_timer(double now) { on_target_at_ = now; }

  // Whether it is safe for the tool to be on, with the tip `error` m from its target.
  bool allows_tool(double error, double now) const;

  unsigned bits() const { return bits_; }  // one for each Fault
  bool any() const { return bits_ != 0; }
  bool has(Fault fault) const;
  // Whether the estimate is still sound, as it is after a fault of position, contact or wind.
  bool estimate_trusted() const;

 private:
  const Robot& robot_;
  const Sequence& sequence_;
  const Estimator& estimator_;
  ContactDetector contact_;
  WindGauge wind_;
  unsigned bits_ = 0;
  double on_target_at_ = 0;
};

}  // namespace aeroctl
