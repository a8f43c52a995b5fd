#include "tracker.hpp"

#include <utility>

#include "model/workspace.hpp"
#include "safety/guard.hpp"

namespace aeroctl {

Tracker::Tracker(const Robot& robot, const Tuning& tuning, Route route,
                 std::shared_ptr<Planner> planner)
    : model_(robot, tuning),
      regulator_(model_),
      route_(std::move(route)),
      planner_(std::move(planner)),
      clock_(robot.period),
      estimator_(model_),
      sequence_(model_.robot(), route_),
      faults_(model_.robot(), sequence_, estimator_),
      station_keeper_(model_),
      ringing_(model_.robot(), tuning.ringing_limit),
      joint_law_(model_.robot(), ringing_),
      chatter_limiter_(robot),
      known_joints_(sequence_.first_joints()) {
  // These are guesses, in case the first readings are not valid. The torque that bears the arm at
  // work is also harmless if the arm is stowed.
  hold_arm();
  command_.base = {route_.staging_point(), Vec3::Zero(), route_.row(0).yaw};
}

const Command& Tracker::step(const Observation& observation, Beam beam, Deadline deadline) {
  sense(observation);
  // The critic knows nothing of an arm that rings, and its torques would only excite it.
  const Choice choice = plan(rang() ? kNominal : beam, deadline);
  act(choice.action < 0 ? Vec3::Zero() : planner_->task().residuals[choice.action]);
  command_.beam = choice.beam;
  return command_;
}

void Tracker::sense(const Observation& observation) {
  const Stopwatch stopwatch(time_spent_.estimator);
  const bool was_engaged = std::exchange(engaged_, false);
  const bool was_started = estimator_.started();
  const Clock::Status clock_status = clock_.read(observation.time);
  repeated_ = clock_status == Clock::kRepeated;
  if (repeated_) return;
  if (clock_status == Clock::kBroken) faults_.raise(Fault::kClock);
  const double dt = clock_.step();

  estimator_.update(observation, {clock_, known_joints_});
  faults_.check_estimator(clock_.now());
  ringing_.update(joint_reading(), torque_, dt);
  if (ringing_.persists()) faults_.raise(Fault::kRinging);
  if (!was_started) wait_for_start(observation);
  if (!estimator_.started() && !faults_.any()) {
    nominal_ = joint_law_.torque(joint_reading(), {known_joints_}, 0, dt, false);
    return;
  }

  if (const JointReading* reading = joint_reading()) {
    known_joints_ = reading->angles;
  } else if (!faults_.any()) {
    known_joints_ = estimator_.state().joints;
  }
  const bool just_started = estimator_.started() && !was_started;
  guide(just_started ? 0 : dt);
  steer_base(was_engaged, dt);
  if (sequence_.holds_tip()) {
    run_tip_law();
  } else {
    nominal_ = joint_law_.torque(joint_reading(), sequence_.joints(robot().period), payload_, dt,
                                 sequence_.stage() == Sequence::Stage::kStow);
  }
}

const JointReading* Tracker::joint_reading() const {
  const auto& reading = estimator_.status<JointEncoders>().valid;
  return reading ? &*reading : nullptr;
}

// The flight starts in the first tick that has a valid pose and valid joints. Until then, the base
// and the arm each stay where their first reading found them.
void Tracker::wait_for_start(const Observation& observation) {
  // For staying in place, even a pose that is too old to track with is far better than a guess.
  const auto& reported = observation.readings<AutopilotPose>();
  if (!base_seen_ && reported.count > 0) {
    const Pose& raw = reported.items[reported.count - 1];
    base_seen_ = raw.position.norm() < kMaxPosition;
    const double yaw =
        is_rotation(raw.attitude) ? heading_of(raw.attitude.normalized()) : route_.row(0).yaw;
    if (base_seen_) command_.base = {raw.position, Vec3::Zero(), yaw};
  }
  const JointReading* joints = joint_reading();
  if (joints && !std::exchange(arm_seen_, true)) {
    known_joints_ = joints->angles;
    hold_arm();
  }

  const auto& pose = estimator_.status<AutopilotPose>().valid;
  if (pose && joints && !faults_.any()) {
    estimator_.start(clock_.now(), *pose, *joints);
    sequence_.begin(estimator_.state());
    faults_.restart_tracking_timer(clock_.now());
  } else if (faults_.any() && sequence_.stage() != Sequence::Stage::kStow) {
    sequence_.rest_at(command_.base.position, command_.base.yaw);
    sequence_.abort(known_joints_);
  }
}

void Tracker::guide(double dt) {
  const State& state = estimator_.state();
  if (!faults_.any()) {
    payload_ = state.payload;
    faults_.check_position(state);
    faults_.check_wind(state, dt);
    if (faults_.has(Fault::kWindLimit)) {
      sequence_.abort(known_joints_);
      // Fighting for a lost heading would spoil the tilt with which the base backs away.
      sequence_.hold_heading(heading_of(state.attitude));
    }
  }
  if (faults_.any()) {
    sequence_.abort(known_joints_);
  } else if (stopped_) {
    sequence_.retreat();
  }
  if (!sequence_.advance(state, dt)) faults_.raise(Fault::kUnsettled);
}

void Tracker::steer_base(bool was_engaged, double dt) {
  const Motion base = sequence_.base(0);
  const double yaw = sequence_.yaw();
  if (faults_.estimate_trusted()) {
    station_keeper_.update_wind_force(estimator_.state().force, dt);
  } else {
    station_keeper_.reset_wind_force();
  }
  double weight_moment = 0, room = 0;
  if (was_engaged && sequence_.holds_tip() && !faults_.any()) {
    const Quaternion level(Eigen::AngleAxisd(yaw, Vec3::UnitZ()));
    weight_moment = root_.dynamics.holding_torque[1];
    room = model_.tuning().yaw_room *
           rotor_clearance(robot(), sequence_.row().wall, base.position, level);
  }
  station_keeper_.reduce_yaw_load(yaw, weight_moment, room, dt);
  setpoint_ = station_keeper_.setpoint(base, yaw);
  command_.base = for_autopilot(setpoint_);
}

Setpoint Tracker::for_autopilot(const Setpoint& setpoint) {
  if (estimator_.started() && faults_.estimate_trusted()) {
    const Estimator::Estimate& estimate = estimator_.present();
    const double* own = estimate.own<AutopilotPose>();
    pose_error_.position = Vec3(own + AutopilotPose::kPositionError);
    pose_error_.yaw =
        (estimate.filter.state().attitude * Vec3(own + AutopilotPose::kAttitudeError)).z();
    // Without a marker, the velocity's bias is too uncertain to steer by.
    if (estimate.statistics<BaseMarker>().fused) {
      pose_error_.velocity = Vec3(own + AutopilotPose::kVelocityBias);
    }
  } else {
    pose_error_.velocity.setZero();
  }
  return {setpoint.position + pose_error_.position, setpoint.velocity + pose_error_.velocity,
          setpoint.yaw + pose_error_.yaw};
}

// Also prepares the root of the search.
void Tracker::run_tip_law() {
  engaged_ = true;
  const double gain_scale = std::min(chatter_limiter_.gain_scale(), ringing_.gain_scale());
  reference_ = reference_at(model_, sequence_, 0);
  root_.state = estimator_.predicted(setpoint_);
  root_.dynamics = model_.dynamics(root_.state);
  root_.law =
      TipLaw(model_, regulator_, root_.state, root_.dynamics, reference_.target, gain_scale);
  root_.last_torque = torque_;
  nominal_ = root_.law.torque;
  sensor_features_.update(robot(), estimator_, root_.dynamics.tip);
  sensor_features_.gain_scale = gain_scale;
  append(root_.window, features(root_.state, root_.law, reference_, sensor_features_, residual_),
         root_.window);
  faults_.check_contact(root_.state, root_.dynamics, root_.law.error, clock_.step());
  faults_.check_tracking(root_.law.error.norm(), clock_.now());
}

Rollout Tracker::rollout() const {
  return {model_,           regulator_, sequence_,  planner_->task(), planner_->critic(),
          sensor_features_, setpoint_,  time_spent_};
}

double Tracker::simulate_action(int action, Node& child) const {
  if (!engaged_ || !planner_ || action < 0 || action >= planner_->actions()) {
    throw std::invalid_argument("there is no such action to simulate");
  }
  return rollout().expand(root_, action, 1, child);
}

Choice Tracker::plan(Beam beam, Deadline deadline) {
  if (!engaged_ || !planner_ || beam.width == kNominal.width) return {};
  const Vec3 error = sequence_.path_error(root_.law.tip, robot().period);
  const Vec3 across = sequence_.row().wall.normal.cross(reference_.tangent);
  const Difficulty difficulty{error.norm(), error.dot(across), sequence_.share_left(),
                              reference_.acceleration_change.norm()};
  Rollout world = rollout();
  return planner_->plan(search_, world, root_, difficulty, beam, deadline);
}

const Command& Tracker::act(const Vec3& residual) {
  command_.beam = kNominal;
  command_.faults = faults_.bits();
  if (repeated_) {
    command_.tool = command_.tool && !stopped_;
    return command_;
  }
  const Vec3 wanted =
      engaged_ ? brake_before_limits(model_, root_.state, root_.dynamics, nominal_ + residual)
               : nominal_;
  set_torque(limit_torque(robot(), wanted, torque_));
  residual_ = torque_ - nominal_;
  if (engaged_) {
    chatter_limiter_.update(torque_ - root_.last_torque, clock_.step());
  } else {
    faults_.restart_tracking_timer(clock_.now());
  }
  if (estimator_.started()) estimator_.record(command_.arm, setpoint_);
  command_.phase = faults_.any() ? Phase::kAbort : sequence_.phase();
  command_.tool = sequence_.on_stroke(robot().tool_lead) &&
                  faults_.allows_tool(root_.law.error.norm(), clock_.now());
  command_.stowed = sequence_.stowed();
  return command_;
}

void Tracker::overrule(const ArmCommand& arm) {
  if (repeated_) return;
  command_.arm = arm;
  torque_ = arm.torque;
  if (estimator_.started()) estimator_.record(arm, setpoint_);
}

void Tracker::set_torque(const Vec3& torque) {
  torque_ = torque;
  if (engaged_) {
    command_.arm = model_.command_for(torque, root_.state);
  } else if (arm_seen_) {
    command_.arm = joint_law_.command_for(model_.servo(), torque);
  } else {
    // A goal at the guessed working pose would throw out an arm that is stowed.
    command_.arm = model_.servo().command_for(torque, robot().stow, Vec3::Zero());
  }
}

void Tracker::hold_arm() { set_torque(joint_law_.torque(nullptr, {known_joints_}, 0, 0, false)); }

}  // namespace aeroctl
