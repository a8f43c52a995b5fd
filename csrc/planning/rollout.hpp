// The tracking task as the beam search sees it. Each simulated tick reruns the nominal law.
#pragma once

#include "guidance/sequence.hpp"
#include "planning/beam_search.hpp"
#include "planning/critic.hpp"
#include "planning/reward.hpp"
#include "planning/stopwatch.hpp"

namespace aeroctl {

// What a policy was trained to do.
struct Task {
  std::vector<Vec3> residuals;  // N m added to the nominal torque, one for each action
  Reward reward;
  double discount;
  double error_floor;  // m of the tip's error that the estimate cannot see
};

// A node of the search: a moment at which a torque starts to act.
struct Node {
  State state;
  Dynamics dynamics;
  TipLaw law;
  Vec3 last_torque;
  Window window{};
};

// The reference for the torque commanded `depth` ticks from now.
Reference reference_at(const Model& model, const Sequence& sequence, int depth);

class Rollout {
 public:
  using Node = aeroctl::Node;

  Rollout(const Model& model, const SpringRegulator& regulator, const Sequence& sequence,
          const Task& task, Critic& critic, const SensorFeatures& sensor_features,
          const Setpoint& setpoint, TimeSpent& time_spent)
      : model_(model),
        regulator_(regulator),
        sequence_(sequence),
        task_(task),
        critic_(critic),
        sensor_features_(sensor_features.without_innovations()),
        setpoint_(setpoint),
        time_spent_(time_spent) {}

  double expand(const Node& parent, int action, int depth, Node& child);
  double reward(const Node& parent, int action, int depth) {
    Node child;
    return expand(parent, action, depth, child);
  }
  const float* values(const Node* nodes, int count);

 private:
  const Model& model_;
  const SpringRegulator& regulator_;
  const Sequence& sequence_;
  const Task& task_;
  Critic& critic_;
  SensorFeatures sensor_features_;
  Setpoint setpoint_;
  TimeSpent& time_spent_;
  int depth_ = 0;  // the depth that reference_ is for
  Reference reference_;
};

}  // namespace aeroctl
