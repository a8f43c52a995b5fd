#include "safety/fault_monitor.hpp"

#include "model/workspace.hpp"

namespace aeroctl {
namespace {

constexpr double kMinClearance = 0.03;        // m between the rotors and the wall
constexpr double kClearanceLookahead = 0.25;  // s for which the base is taken to keep its speed
constexpr double kMaxReach = 0.99;            // share of the straight arm's length
constexpr double kLostError = 0.02;           // m from the target, past which tracking is lost
constexpr double kLostTime = 0.3;             // s for which that is tolerated
// While the base closes in, the filter is still learning the payload and the wind.
constexpr double kLostErrorClosingIn = 3 * kLostError;
constexpr double kMaxToolError = 0.01;      // m from the target, past which the tool is off
constexpr double kMaxToolReadingAge = 0.2;  // s without a sensor, past which the tool is off
constexpr double kMaxTipRefusal = 1;  // s for which the tip marker may be seen in the wrong place

constexpr unsigned bit(Fault fault) { return 1u << static_cast<int>(fault); }

}  // namespace

void FaultMonitor::raise(Fault fault) {
  if (!sequence_.stowed()) bits_ |= bit(fault);
}

void FaultMonitor::check_estimator(double now) {
  if (now - estimator_.status<JointEncoders>().accepted_at > kMaxGlitch) raise(Fault::kJoints);
  if (now - estimator_.status<AutopilotPose>().accepted_at > kMaxGlitch) raise(Fault::kPose);
  const SensorStatus<BaseMarker>& base = estimator_.status<BaseMarker>();
  if (base.present && now - base.accepted_at > kMaxGlitch) raise(Fault::kMarkerLost);
  // A tip marker that is hidden leaves what it has taught. One that is seen elsewhere may be right.
  if (estimator_.status<TipMarker>().refused_for > kMaxTipRefusal) raise(Fault::kTipMarkerWrong);
  if (!any() && !estimator_.present().filter.finite()) raise(Fault::kEstimator);
}

void FaultMonitor::check_position(const State& state) {
  if (!sequence_.holds_tip() || sequence_.stage() == Sequence::Stage::kRetreat) return;
  const Plane& wall = sequence_.row().wall;
  const double closing = std::min(0.0, wall.normal.dot(state.velocity));
  const double clearance = rotor_clearance(robot_, wall, state.position, state.attitude);
  if (clearance + kClearanceLookahead * closing < kMinClearance) raise(Fault::kWallClearance);
  const Vec3 target = sequence_.tip(0).position;
  const Vec3 mount = state.position + state.attitude * robot_.mount;
  if ((target - mount).norm() > kMaxReach * robot_.reach()) raise(Fault::kOutOfReach);
}

void FaultMonitor::check_wind(const State& state, double dt) {
  if (sequence_.stage() >= Sequence::Stage::kRetreat) return;
  wind_.update(state, dt);
  if (wind_.over_limit(state)) raise(Fault::kWindLimit);
}

void FaultMonitor::check_contact(const State& state, const Dynamics& dynamics, const Vec3& error,
                                 double dt) {
  contact_.update(state, dynamics, error, sequence_.row().away(), dt);
  if (contact_.touching()) raise(Fault::kContact);
}

void FaultMonitor::check_tracking(double error, double now) {
  const bool closing_in = sequence_.stage() == Sequence::Stage::kCloseIn;
  if (error < (closing_in ? kLostErrorClosingIn : kLostError)) on_target_at_ = now;
  if (now - on_target_at_ > kLostTime) raise(Fault::kTracking);
}

bool FaultMonitor::allows_tool(double error, double now) const {
  const double read_at = std::min(estimator_.status<AutopilotPose>().accepted_at,
                                  estimator_.status<JointEncoders>().accepted_at);
  return !any() && error < kMaxToolError && now - read_at < kMaxToolReadingAge;
}

bool FaultMonitor::has(Fault fault) const { return bits_ & bit(fault); }

bool FaultMonitor::estimate_trusted() const {
  constexpr unsigned kHarmless = bit(Fault::kWallClearance) | bit(Fault::kOutOfReach) |
                                 bit(Fault::kContact) | bit(Fault::kWindLimit);
  return !(bits_ & ~kHarmless) && estimator_.present().filter.finite();
}

}  // namespace aeroctl
