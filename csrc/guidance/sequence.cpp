#include "guidance/sequence.hpp"

#include "model/workspace.hpp"

namespace aeroctl {
namespace {

// Limits on the moves between stages.
constexpr double kBaseSpeed = 1;             // m/s
constexpr double kBaseAcceleration = 1;      // m/s^2
constexpr double kTurnRate = 0.7;            // rad/s
constexpr double kTurnAcceleration = 0.7;    // rad/s^2
constexpr double kMaxInitialTipSpeed = 0.5;  // m/s that the tip law takes over from the joint law

// The least time for each move, s.
constexpr double kBackOffTime = 1;
constexpr double kFoldTime = 3;       // to fold or unfold the arm
constexpr double kAbortFoldTime = 2;  // to fold it at the wall
constexpr double kCloseTime = 2;      // to close in on the wall, or to retreat from it
// The base overshoots that move by some 6 cm, for which a stated wind's margin may have no room.
constexpr double kGentleCloseTime = 4;

// A vehicle that is found this near the route's start closes in at once.
constexpr double kNearBase = 0.45;    // m
constexpr double kNearTip = 0.25;     // m
constexpr double kNearYaw = 0.3;      // rad
constexpr double kNearMargin = 0.08;  // m of workspace around the first point

constexpr double kMinBackOff = 0.1;  // m nearer the wall than the staging point, to back off first
constexpr double kStoppingTime = 0.5;  // s: a base that aborts comes to rest this far ahead

// A stage ends once its time is up and the vehicle has settled this near its goal.
constexpr double kSettledBase = 0.2;    // m
constexpr double kSettledJoints = 0.2;  // rad
constexpr double kSettledTip = 0.005;   // m
constexpr double kSettleTimeout = 15;   // s

double close_time(const Route& route) {
  return route.stated_wind() ? kGentleCloseTime : kCloseTime;
}

}  // namespace

Vec3 Sequence::first_joints() const {
  const Route::Row& first = route_.row(0);
  return joints_at_yaw(robot_, first.tip - first.base, first.yaw);
}

void Sequence::enter(Stage stage, double least_duration, const Vec3& place, double yaw,
                     const Motion& arm, const Vec3& arm_goal) {
  const Motion from = base(0), facing = heading();
  const double turn = wrapped(yaw - facing.position.x());
  progress_ = route_time(0);
  stage_ = stage;
  time_ = 0;
  duration_ = std::max(
      {least_duration,
       TauTrajectory::time_for((place - from.position).norm(), kBaseSpeed, kBaseAcceleration),
       TauTrajectory::time_for(std::abs(turn), kTurnRate, kTurnAcceleration)});
  base_ = TauTrajectory(from, place, duration_);
  heading_ = TauTrajectory(facing, facing.position + turn * Vec3::UnitX(), duration_);
  arm_ = TauTrajectory(arm, arm_goal, stage == Stage::kStow ? least_duration : duration_);
}

void Sequence::rest_at(const Vec3& position, double yaw) {
  base_ = TauTrajectory({position}, position, 1);
  hold_heading(yaw);
}

void Sequence::hold_heading(double yaw) {
  heading_ = TauTrajectory({yaw * Vec3::UnitX()}, yaw * Vec3::UnitX(), 1);
}

bool Sequence::faces_wall(const State& state) const {
  return std::abs(wrapped(heading_of(state.attitude) - row().yaw)) < kNearYaw;
}

void Sequence::begin(const State& state) {
  const double yaw = heading_of(state.attitude);
  rest_at(state.position, yaw);
  const Route::Row& first = row();
  const double too_close = first.away().dot(route_.staging_point() - state.position);
  const bool in_reach =
      !why_unsafe(robot_, state.attitude.conjugate() * (first.tip - state.position), kNearMargin);
  if (in_reach && (state.position - first.base).norm() < kNearBase &&
      (tip_of(robot_, state) - first.tip).norm() < kNearTip && faces_wall(state)) {
    close_in({tip_of(robot_, state)});
  } else if (too_close > kMinBackOff) {
    enter(Stage::kBackOff, kBackOffTime, state.position + too_close * first.away(), yaw,
          {state.joints}, state.joints);
  } else {
    unstow(state.joints);
  }
}

void Sequence::unstow(const Vec3& joints) {
  enter(Stage::kUnstow, kFoldTime, route_.staging_point(), row().yaw, {joints}, first_joints());
}

void Sequence::close_in(const Motion& tip) {
  const Route::Row& first = row();
  enter(Stage::kCloseIn, close_time(route_), first.base, first.yaw, tip, first.tip);
}

void Sequence::stow(const Vec3& joints, const Vec3& place, double duration) {
  enter(Stage::kStow, duration, place, yaw(), {joints}, robot_.stow);
}

void Sequence::retreat() {
  if (stage_ >= Stage::kRetreat) return;
  if (!holds_tip()) return abort(joints(0).position);
  enter(Stage::kRetreat, close_time(route_), backed_off(base(0).position, row().yaw), yaw(), tip(0),
        backed_off(tip(0).position, row().yaw));
}

void Sequence::abort(const Vec3& joints) {
  if (stage_ == Stage::kStow) return;
  const Motion from = base(0);
  const Vec3 resting = from.position + kStoppingTime * from.velocity, away = row().away();
  const double too_close = away.dot(row().base - resting) + kRetreatDistance;
  stow(joints, resting + std::max(too_close, 0.0) * away, holds_tip() ? kAbortFoldTime : kFoldTime);
}

bool Sequence::advance(const State& state, double dt) {
  time_ += dt;
  if (time_ < duration_) return true;
  const bool in_place = (state.position - base(0).position).norm() < kSettledBase;
  switch (stage_) {
    case Stage::kBackOff:
      if (in_place) unstow(state.joints);
      break;
    case Stage::kUnstow:
      if (in_place && (state.joints - first_joints()).norm() < kSettledJoints &&
          faces_wall(state)) {
        // The tip is swaying with the base, and stopping it dead would jolt the servos.
        const Dynamics arm(robot_, state.joints, state.body_rates, state.joint_rates, 0, 1);
        const Vec3 sway =
            state.body_rates.cross(arm.tip) + arm.tip_jacobian.rightCols<3>() * state.joint_rates;
        close_in({tip_of(robot_, state),
                  norm_limited(state.velocity + state.attitude * sway, kMaxInitialTipSpeed)});
      }
      break;
    case Stage::kCloseIn:
      if (in_place && (tip_of(robot_, state) - row().tip).norm() < kSettledTip) {
        stage_ = Stage::kFollow;
        time_ = 0;
        duration_ = route_.duration();
      }
      break;
    case Stage::kFollow:
      retreat();
      break;
    case Stage::kRetreat:
      stow(state.joints, base(0).position, kFoldTime);
      break;
    case Stage::kStow:
      return true;
  }
  return time_ < duration_ + kSettleTimeout;
}

Phase Sequence::phase() const {
  if (stage_ > Stage::kFollow) return stowed() ? Phase::kDone : Phase::kRetreat;
  if (stage_ < Stage::kFollow || route_.before_curve(time_)) return Phase::kApproach;
  if (route_.after_curve(time_)) return Phase::kRetreat;
  return route_.row(time_).on_curve ? Phase::kTrack : Phase::kTransit;
}

double Sequence::route_time(double ahead) const {
  return stage_ == Stage::kFollow ? time_ + ahead : progress_;
}

// heading_ ends at the first row's yaw when the route is reached, so the route's turn adds to it.
Motion Sequence::heading() const {
  Motion motion = heading_.at(time_);
  if (stage_ == Stage::kFollow) {
    const Route::Turn turn = route_.turn(time_);
    motion.position.x() += turn.angle;
    motion.velocity.x() += turn.rate;
  }
  return motion;
}

Motion Sequence::base(double ahead) const {
  return stage_ == Stage::kFollow ? route_.base(time_ + ahead) : base_.at(time_ + ahead);
}

Motion Sequence::tip(double ahead) const {
  return stage_ == Stage::kFollow ? route_.tip(time_ + ahead) : arm_.at(time_ + ahead);
}

Vec3 Sequence::path_error(const Vec3& point, double ahead) const {
  return stage_ == Stage::kFollow ? route_.path_error(point, time_ + ahead)
                                  : point - tip(ahead).position;
}

}  // namespace aeroctl
