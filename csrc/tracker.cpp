#include "tracker.hpp"

#include <utility>

#include "control/guard.hpp"
#include "model/workspace.hpp"

namespace aeroctl {
namespace {

constexpr double kLeastClearance = 0.03;              // m between the rotors and the wall
constexpr double kClearanceLookahead = 0.25;          // s
constexpr double kMostReach = 0.99;                   // of the straight arm
constexpr double kLostError = 0.02, kLostTime = 0.3;  // m and s
// The tool is switched off this far from the curve, m, or after this long without a sensor, s.
constexpr double kSprayError = 0.01, kSprayBlind = 0.2;

constexpr unsigned bit(Fault fault) { return 1u << static_cast<int>(fault); }

}  // namespace

Tracker::Tracker(const Robot& robot, const Tuning& tuning, Route route,
                 std::shared_ptr<Planner> planner)
    : model_(robot, tuning),
      route_(std::move(route)),
      planner_(std::move(planner)),
      clock_(robot.period),
      joint_screen_(model_.robot()),
      estimator_(model_),
      sequence_(model_.robot(), route_),
      station_(model_),
      joint_law_(model_.robot()),
      governor_(robot),
      known_joints_(sequence_.working_joints()) {
  // Guesses for a first reading that is unfit. The torque that bears the arm at work is also
  // harmless if it is stowed.
  command_.torque = joint_law_.torque(nullptr, {known_joints_}, 0, 0, false);
  command_.base = {sequence_.staging_point(), Vec3::Zero(), route_.yaw()};
}

const Command& Tracker::step(const Observation& observation, Beam beam, Deadline deadline) {
  sense(observation);
  const Choice choice = plan(beam, deadline);
  act(choice.action < 0 ? Vec3::Zero() : planner_->task().residuals[choice.action]);
  command_.beam = choice.beam;
  return command_;
}

void Tracker::raise(Fault fault) {
  if (!sequence_.stowed()) command_.faults |= bit(fault);
}

bool Tracker::estimate(const Observation& observation) {
  const double now = clock_.now();
  const std::optional<Pose> pose = pose_screen_.accept(observation.pose, clock_);
  joints_.reset();
  if (joint_screen_.accepts(observation.joints, known_joints_, now)) {
    joints_ = observation.joints;
    joints_at_ = now;
  }
  if (started_) {
    new_pose_ = estimator_.update(now, pose ? &*pose : nullptr, joints_ ? &*joints_ : nullptr);
  } else {
    new_pose_ = pose.has_value();
  }
  if (new_pose_) pose_at_ = now;
  if (now - joints_at_ > kMaxGlitch) raise(Fault::kJoints);
  if (now - pose_at_ > kMaxGlitch) raise(Fault::kPose);
  if (started_) return true;

  // Until the start, stay where the first reading of each part found it. For that, a pose that is
  // too old or otherwise unfit to track with is still far better than a guess.
  const Pose& reported = observation.pose;
  if (reported.position.norm() < 1e8 && !placed_) {
    const bool turned = std::abs(reported.attitude.norm() - 1) < 0.1;
    command_.base = {reported.position, Vec3::Zero(),
                     turned ? heading_of(reported.attitude.normalized()) : route_.yaw()};
    placed_ = true;
  }
  if (joints_ && !std::exchange(posed_, true)) {
    known_joints_ = joints_->angles;
    command_.torque = joint_law_.torque(nullptr, {known_joints_}, 0, 0, false);
  }
  if (pose && joints_ && !command_.faults) {
    estimator_.start(now, *pose, *joints_);
    sequence_.begin(filter().state());
    on_target_at_ = now;
    started_ = true;
  } else if (command_.faults && sequence_.stage() != Sequence::Stage::kStow) {
    sequence_.rest_at(command_.base.position, command_.base.yaw);
    sequence_.flee(known_joints_);
  }
  return started_;
}

void Tracker::sense(const Observation& observation) {
  const Stopwatch stopwatch(spent_.estimator);
  const Clock::Verdict verdict = clock_.read(observation.time);
  const bool engaged_before = std::exchange(engaged_, false);
  repeat_ = verdict == Clock::kRepeated;
  if (repeat_) return;
  if (verdict == Clock::kBroken) raise(Fault::kClock);
  const double dt = clock_.step();
  const bool was_started = started_;
  if (!estimate(observation) && !command_.faults) {
    nominal_ = joint_law_.torque(joints_ ? &*joints_ : nullptr, {known_joints_}, 0, dt, false);
    return;
  }

  const State& state = filter().state();
  if (started_ && !command_.faults && !filter().finite()) raise(Fault::kEstimator);
  if (joints_) known_joints_ = joints_->angles;
  if (!command_.faults) {
    if (!joints_) known_joints_ = state.joints;
    payload_ = state.payload;
    watch(state);
  }
  if (command_.faults) {
    sequence_.flee(known_joints_);
  } else if (stopped_) {
    sequence_.withdraw();
  }
  if (!sequence_.advance(state, was_started == started_ ? dt : 0)) raise(Fault::kUnsettled);

  const bool trusted = !(command_.faults & ~(bit(Fault::kWallClearance) | bit(Fault::kOutOfReach)));
  if (trusted && filter().finite()) {
    station_.feel(state.force, dt);
  } else {
    station_.forget();
  }
  const bool at_work = sequence_.holds_tip() && !command_.faults && engaged_before;
  const double room =
      at_work ? model_.tuning().yaw_room *
                    clearance(sequence_.base(0).position,
                              Quaternion(Eigen::AngleAxisd(sequence_.yaw(), Vec3::UnitZ())))
              : 0;
  station_.spare_yaw(sequence_.yaw(), at_work ? root_.dynamics.holding_torque[1] : 0, room, dt);
  command_.base = station_.setpoint(sequence_.base(0), sequence_.yaw());
  if (sequence_.holds_tip()) return engage();
  nominal_ = joint_law_.torque(joints_ ? &*joints_ : nullptr, sequence_.joints(robot().period),
                               payload_, dt, sequence_.stage() == Sequence::Stage::kStow);
}

double Tracker::clearance(const Vec3& position, const Quaternion& attitude) const {
  const Vec3& normal = route_.normal();
  return normal.dot(position) - sequence_.wall() -
         rotor_extent(robot(), attitude.conjugate() * -normal);
}

void Tracker::watch(const State& state) {
  if (!sequence_.holds_tip() || sequence_.stage() == Sequence::Stage::kWithdraw) return;
  const Vec3& normal = route_.normal();
  const double closing = std::min(0.0, normal.dot(state.velocity));
  const double gap = clearance(state.position, state.attitude);
  if (gap + kClearanceLookahead * closing < kLeastClearance) raise(Fault::kWallClearance);
  const Vec3 target = sequence_.tip(0).position;
  const Vec3 mount = state.position + state.attitude * robot().mount;
  if ((target - mount).norm() > kMostReach * robot().reach()) raise(Fault::kOutOfReach);
}

void Tracker::engage() {
  engaged_ = true;
  outlook_ = look_ahead(model_, sequence_, 0);
  root_.state = estimator_.predicted(command_.base);
  root_.dynamics = model_.dynamics(root_.state);
  root_.law = TipLaw(model_, root_.state, root_.dynamics, outlook_.target, governor_.sharpness());
  root_.last_torque = command_.torque;
  nominal_ = root_.law.torque;
  evidence_.update(robot(), filter(), root_.dynamics.tip, new_pose_);
  evidence_.sharpness = governor_.sharpness();
  append(root_.window, features(root_.state, root_.law, outlook_, evidence_, last_residual_),
         root_.window);
  // The first moments are spent learning the payload and the wind, and may be rough.
  const double allowed = sequence_.stage() == Sequence::Stage::kClose ? 3 * kLostError : kLostError;
  if (root_.law.error.norm() < allowed) on_target_at_ = clock_.now();
  if (clock_.now() - on_target_at_ > kLostTime) raise(Fault::kTracking);
}

Rollout Tracker::rollout() const {
  return {model_,        sequence_, planner_->task(), planner_->critic(), evidence_,
          command_.base, spent_};
}

double Tracker::imagine(int action, Node& child) const {
  if (!engaged_ || !planner_ || action < 0 || action >= planner_->actions()) {
    throw std::invalid_argument("there is no such action to imagine");
  }
  return rollout().expand(root_, action, 1, child);
}

Choice Tracker::plan(Beam beam, Deadline deadline) {
  if (!engaged_ || !planner_ || beam.width == kNominal.width) return {};
  const Vec3 miss = sequence_.miss(root_.law.tip, robot().period);
  const Difficulty difficulty{miss.norm(), miss.dot(route_.normal().cross(outlook_.along)),
                              sequence_.share_left(), outlook_.acceleration_change.norm()};
  Rollout world = rollout();
  return planner_->plan(search_, world, root_, difficulty, beam, deadline);
}

const Command& Tracker::act(const Vec3& residual) {
  command_.beam = kNominal;
  if (repeat_) {
    command_.tool = command_.tool && !stopped_;
    return command_;
  }
  const Vec3 wanted =
      engaged_ ? braked(model_, root_.state, root_.dynamics, nominal_ + residual) : nominal_;
  command_.torque = limited(robot(), wanted, command_.torque);
  if (engaged_) governor_.note(command_.torque - root_.last_torque, clock_.step());
  last_residual_ = command_.torque - nominal_;
  if (started_) estimator_.record(command_.torque, command_.base);
  if (!engaged_) on_target_at_ = clock_.now();
  command_.phase = command_.faults ? Phase::kAbort : sequence_.phase();
  command_.tool = !command_.faults && sequence_.on_stroke(robot().tool_lead) &&
                  root_.law.error.norm() < kSprayError &&
                  clock_.now() - std::min(pose_at_, joints_at_) < kSprayBlind;
  command_.stowed = sequence_.stowed();
  return command_;
}

}  // namespace aeroctl
