#include "estimation/estimator.hpp"

#include <utility>

namespace aeroctl {
namespace {

// A reading that is refused after a gap counts for no longer than this, s.
constexpr double kMaxRefusalStep = 0.1;

}  // namespace

Estimator::Estimator(const Model& model)
    : model_(model), channels_(WithSensors<ChannelMaker>::make(model.robot())), history_(model) {}

void Estimator::start(double time, const Pose& pose, const JointReading& joints) {
  State state;
  state.position = pose.position;
  state.attitude = pose.attitude;
  state.velocity = pose.velocity;
  state.body_rates = pose.body_rates;
  state.joints = joints.angles;
  state.motor_rates = state.joint_rates = joints.rates;
  state.thrust = model_.robot().mass() * kGravity;
  state.spring_torque = state.servo_torque = model_.dynamics(state).holding_torque;
  if (model_.springs()) state.joints -= model_.springs()->deflection(state);
  history_.start(time, state);
  // The flight is planned from this first estimate, so it must be in the markers' frame already.
  if (const auto& base = status<BaseMarker>().valid) history_.fuse_at_start<BaseMarker>(*base);
  if (const auto& tip = status<TipMarker>().valid) history_.fuse_at_start<TipMarker>(*tip);
  started_ = true;
}

template <class Sensor>
void Estimator::validate(Channel<Sensor>& channel, const Observation& observation,
                         const ValidationContext& context) {
  const Readings<Sensor>& readings = observation.readings<Sensor>();
  channel.status.valid.reset();
  if (readings.count > 0 && !std::exchange(channel.status.present, true)) {
    channel.status.accepted_at = context.clock.now();
  }
  for (int index = 0; index < readings.count; ++index) {
    if (const auto stamped = channel.validator.accept(readings.items[index], context)) {
      channel.status.valid = stamped->reading;
      if (started_) history_.add<Sensor>(*stamped);
    }
  }
}

template <class Sensor>
void Estimator::update_status(Channel<Sensor>& channel, double now) {
  SensorStatus<Sensor>& status = channel.status;
  status.accepted = started_ ? history_.accepted<Sensor>() : status.valid.has_value();
  if (status.accepted) status.accepted_at = now;
  if (!status.valid) return;
  const double gap = std::min(now - std::exchange(status.valid_at, now), kMaxRefusalStep);
  status.refused_for = status.accepted ? 0 : status.refused_for + gap;
}

void Estimator::update(const Observation& observation, const ValidationContext& context) {
  const double now = context.clock.now();
  if (started_) history_.begin_tick(now);
  std::apply([&](auto&... channel) { (validate(channel, observation, context), ...); }, channels_);
  if (started_) history_.fuse();
  std::apply([&](auto&... channel) { (update_status(channel, now), ...); }, channels_);
}

}  // namespace aeroctl
