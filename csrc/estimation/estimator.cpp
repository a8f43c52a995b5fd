#include "estimation/estimator.hpp"

namespace aeroctl {

void Estimator::start(double time, const Pose& pose, const JointReading& joints) {
  anchor_ = present_ = Filter(model_, pose, joints);
  newest_ = anchored_ = 0;
  first_torque_ = anchor_.state().servo_torque;
  tick(0).time = time;
  record(first_torque_, {pose.position, Vec3::Zero(), heading_of(pose.attitude)});
}

void Estimator::record(const Vec3& torque, const Setpoint& setpoint) {
  tick(newest_).torque = torque;
  tick(newest_).setpoint = setpoint;
}

const Vec3& Estimator::torque_acting(double time, long newest) const {
  const long oldest = std::max(0L, newest_ - kTicks + 1);
  for (long index = newest; index >= oldest; --index) {
    if (tick(index).time + model_.robot().period <= time) return tick(index).torque;
  }
  return oldest == 0 ? first_torque_ : tick(oldest).torque;
}

void Estimator::run(Filter& filter, long from, long to) const {
  for (long index = from; index < to; ++index) {
    const Tick &before = tick(index), &after = tick(index + 1);
    const double gap = after.time - before.time;
    const long steps = std::max(1L, std::lround(gap / model_.robot().period));
    const double dt = gap / steps;
    for (long step = 0; step < steps; ++step) {
      filter.predict(torque_acting(before.time + (step + 0.5) * dt, index), before.setpoint, dt);
    }
    if (after.joints) filter.observe(*after.joints);
  }
}

bool Estimator::update(double time, const Pose* pose, const JointReading* joints) {
  Tick& now = tick(++newest_);
  now.time = time;
  now.joints = joints ? std::optional(*joints) : std::nullopt;

  // The anchor waits for a pose, but no longer than one could be late.
  long target = anchored_;
  while (newest_ - target > kTicks - 8 || tick(target).time < time - kMaxPoseAge) ++target;
  double lead = 0;
  if (pose) {
    const double true_at = pose->time - anchor_.flaws().stamp_error;
    while (target < newest_ && tick(target + 1).time - true_at < true_at - tick(target).time) {
      ++target;
    }
    lead = pose->time - tick(target).time;
  }
  run(anchor_, anchored_, target);
  anchored_ = target;

  const bool believed = pose && anchor_.observe(*pose, lead);
  if (believed) present_ = anchor_;
  run(present_, believed ? anchored_ : newest_ - 1, newest_);
  return believed;
}

State Estimator::predicted(const Setpoint& setpoint) const {
  const double period = model_.robot().period;
  State state = present_.state();
  const Vec3& torque = torque_acting(tick(newest_).time + period / 2, newest_ - 1);
  model_.advance(state, model_.dynamics(state), torque, setpoint, period);
  return state;
}

}  // namespace aeroctl
