#include "planning/rollout.hpp"

#include "control/guard.hpp"
#include "model/workspace.hpp"

namespace aeroctl {

Outlook look_ahead(const Model& model, const Sequence& sequence, int depth) {
  constexpr double kSoon = 0.025;  // s
  const double ahead = (depth + 1) * model.robot().period, preview = model.tuning().preview;
  Outlook outlook;
  outlook.target = sequence.tip(ahead);
  outlook.target.acceleration = sequence.tip(ahead + preview).acceleration;
  const Motion soon = sequence.tip(ahead + preview + kSoon);
  outlook.along = soon.velocity / std::sqrt(soon.velocity.squaredNorm() + square(0.01));
  outlook.acceleration_change = soon.acceleration - outlook.target.acceleration;
  outlook.left = {-std::sin(sequence.yaw()), std::cos(sequence.yaw()), 0};
  return outlook;
}

double Rollout::expand(const Node& parent, int action, int depth, Node& child) {
  const Stopwatch watch(spent_.model);
  const Robot& robot = model_.robot();
  if (depth != depth_) {
    depth_ = depth;
    outlook_ = look_ahead(model_, sequence_, depth);
    setpoint_.position += robot.period * setpoint_.velocity;
  }
  const Vec3 torque =
      limited(robot, parent.law.torque + task_.residuals[action], parent.last_torque);
  child.state = parent.state;
  model_.advance(child.state, parent.dynamics, torque, setpoint_, robot.period);
  child.dynamics = model_.dynamics(child.state);
  child.law = TipLaw(model_, child.state, child.dynamics, outlook_.target, evidence_.sharpness);
  child.last_torque = torque;
  append(parent.window,
         features(child.state, child.law, outlook_, evidence_, torque - parent.law.torque),
         child.window);
  const Vec3 miss = sequence_.miss(child.law.tip, (depth + 1) * robot.period);
  return task_.reward(std::sqrt(miss.squaredNorm() + square(task_.error_floor)), torque.lpNorm<1>(),
                      (torque - parent.last_torque).squaredNorm(),
                      child.state.joint_rates.squaredNorm(),
                      out_of_range(robot, child.state.joints));
}

const float* Rollout::values(const Node* nodes, int count) {
  const Stopwatch watch(spent_.critic);
  return critic_.values(nodes, count);
}

}  // namespace aeroctl
