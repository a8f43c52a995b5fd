// The tracking task as the beam search sees it: each imagined tick reruns the nominal law.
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

// A moment at which a torque starts to act.
struct Node {
  State state;
  Dynamics dynamics;
  TipLaw law;
  Vec3 last_torque;
  Window window{};
};

// The outlook for the torque commanded `depth` ticks from now.
Outlook look_ahead(const Model& model, const Sequence& sequence, int depth);

class Rollout {
 public:
  using Node = aeroctl::Node;

  Rollout(const Model& model, const Sequence& sequence, const Task& task, Critic& critic,
          const Evidence& evidence, const Setpoint& setpoint, Spent& spent)
      : model_(model),
        sequence_(sequence),
        task_(task),
        critic_(critic),
        evidence_(evidence.imagined()),
        setpoint_(setpoint),
        spent_(spent) {}

  double expand(const Node& parent, int action, int depth, Node& child);
  double reward(const Node& parent, int action, int depth) {
    Node child;
    return expand(parent, action, depth, child);
  }
  const float* values(const Node* nodes, int count);

 private:
  const Model& model_;
  const Sequence& sequence_;
  const Task& task_;
  Critic& critic_;
  Evidence evidence_;
  Setpoint setpoint_;
  Spent& spent_;
  int depth_ = 0;  // that outlook_ is for
  Outlook outlook_;
};

}  // namespace aeroctl
