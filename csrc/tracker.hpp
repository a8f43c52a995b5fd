// One control tick: sense (screen, estimate, sequence, nominal law), plan, act (guard).
#pragma once

#include <atomic>

#include "control/governor.hpp"
#include "control/joint_law.hpp"
#include "control/station.hpp"
#include "estimation/estimator.hpp"
#include "estimation/screen.hpp"
#include "planning/planner.hpp"

namespace aeroctl {

class Tracker {
 public:
  // Without a planner it flies the nominal law.
  Tracker(const Robot& robot, const Tuning& tuning, Route route, std::shared_ptr<Planner> planner);
  Tracker(const Tracker&) = delete;

  const Command& step(const Observation& observation, Beam beam, Deadline deadline);
  void stop() { stopped_ = true; }

  // The three parts of a step, for a learner that makes its own choice between them.
  void sense(const Observation& observation);
  Choice plan(Beam beam, Deadline deadline);
  const Command& act(const Vec3& residual);

  // Whether the tip law is in charge in this tick; root() is meaningful only then.
  bool engaged() const { return engaged_; }
  double payload() const { return payload_; }  // as last estimated from sound readings
  const Node& root() const { return root_; }
  const Outlook& outlook() const { return outlook_; }
  const Filter& filter() const { return estimator_.present(); }
  const Robot& robot() const { return model_.robot(); }
  const Sequence& sequence() const { return sequence_; }
  const Spent& spent() const { return spent_; }
  // The tick that the search would imagine after this action, and its reward.
  double imagine(int action, Node& child) const;

 private:
  Rollout rollout() const;
  // False until there has been one good reading of everything.
  bool estimate(const Observation& observation);
  double clearance(const Vec3& position, const Quaternion& attitude) const;  // of the rotors
  void watch(const State& state);
  void raise(Fault fault);
  void engage();

  Model model_;
  Route route_;
  std::shared_ptr<Planner> planner_;
  Clock clock_;
  JointScreen joint_screen_;
  PoseScreen pose_screen_;
  Estimator estimator_;
  Sequence sequence_;
  StationKeeper station_;
  JointLaw joint_law_;
  Governor governor_;

  std::atomic<bool> stopped_ = false;  // any thread may set it
  bool started_ = false, engaged_ = false, repeat_ = false, new_pose_ = false;
  bool placed_ = false, posed_ = false;  // whether the base, and the arm, have ever been read
  std::optional<JointReading> joints_;   // this tick's, if fit
  Vec3 known_joints_;
  double joints_at_ = 0, pose_at_ = 0, on_target_at_ = 0, payload_ = 0;
  Vec3 nominal_ = Vec3::Zero(), last_residual_ = Vec3::Zero();
  Evidence evidence_;
  Outlook outlook_;
  Node root_;
  BeamSearch<Rollout> search_;
  Command command_;
  mutable Spent spent_;
};

}  // namespace aeroctl
