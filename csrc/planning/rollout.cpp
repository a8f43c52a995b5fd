#include "planning/rollout.hpp"

#include "model/workspace.hpp"
#include "safety/guard.hpp"

namespace aeroctl {

Reference reference_at(const Model& model, const Sequence& sequence, int depth) {
  constexpr double kSoon = 0.025;      // s further on, at which the tangent is taken
  constexpr double kRestSpeed = 0.01;  // m/s below which the tangent fades
  const double ahead = (depth + 1) * model.robot().period + model.servo().delay(),
               preview = model.tuning().preview;
  Reference reference;
  reference.target = sequence.tip(ahead);
  reference.target.acceleration = sequence.tip(ahead + preview).acceleration;
  const Motion soon = sequence.tip(ahead + preview + kSoon);
  reference.tangent = soft_direction(soon.velocity, kRestSpeed);
  reference.acceleration_change = soon.acceleration - reference.target.acceleration;
  reference.left = left_at(sequence.yaw());
  return reference;
}

double Rollout::expand(const Node& parent, int action, int depth, Node& child) {
  const Stopwatch stopwatch(time_spent_.model);
  const Robot& robot = model_.robot();
  if (depth != depth_) {
    depth_ = depth;
    reference_ = reference_at(model_, sequence_, depth);
    setpoint_.position += robot.period * setpoint_.velocity;
  }
  const Vec3 torque =
      limit_torque(robot, parent.law.torque + task_.residuals[action], parent.last_torque);
  child.state = parent.state;
  model_.advance(child.state, parent.dynamics, model_.command_for(torque, parent.state), setpoint_,
                 robot.period);
  child.dynamics = model_.dynamics(child.state);
  child.law = TipLaw(model_, regulator_, child.state, child.dynamics, reference_.target,
                     sensor_features_.gain_scale);
  child.last_torque = torque;
  append(parent.window,
         features(child.state, child.law, reference_, sensor_features_, torque - parent.law.torque),
         child.window);
  const Vec3 error = sequence_.path_error(child.law.tip, (depth + 1) * robot.period);
  return task_.reward(std::sqrt(error.squaredNorm() + square(task_.error_floor)),
                      torque.lpNorm<1>(), (torque - parent.last_torque).squaredNorm(),
                      child.state.joint_rates.squaredNorm(),
                      out_of_range(robot, child.state.joints));
}

const float* Rollout::values(const Node* nodes, int count) {
  const Stopwatch stopwatch(time_spent_.critic);
  return critic_.values(nodes, count);
}

}  // namespace aeroctl
