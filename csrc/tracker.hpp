// One control tick: sense (validate, estimate, check, guide, nominal law), plan, and act (guard).
// docs/kernel.md describes it.
#pragma once

#include <atomic>

#include "control/chatter_limiter.hpp"
#include "control/joint_law.hpp"
#include "control/station_keeper.hpp"
#include "estimation/estimator.hpp"
#include "planning/planner.hpp"
#include "safety/fault_monitor.hpp"

namespace aeroctl {

class Tracker {
 public:
  // Without a planner it flies the nominal law.
  Tracker(const Robot& robot, const Tuning& tuning, Route route, std::shared_ptr<Planner> planner);
  Tracker(const Tracker&) = delete;

  const Command& step(const Observation& observation, Beam beam, Deadline deadline);
  // Starts an orderly retreat. Any thread may call it.
  void stop() { stopped_ = true; }

  // The three parts of a step, for a learner that chooses its own action between them.
  void sense(const Observation& observation);
  Choice plan(Beam beam, Deadline deadline);
  const Command& act(const Vec3& residual);

  // For a replay: goes on as if the last step had sent this command. Rounding errors then cannot
  // build up, although the readings do not answer to this tracker's own commands.
  void overrule(const ArmCommand& arm);

  // Whether the tip law is in charge in this tick. Only then do root() and reference() hold.
  bool engaged() const { return engaged_; }
  const Node& root() const { return root_; }
  const Reference& reference() const { return reference_; }
  double payload() const { return payload_; }  // kg, as last estimated before any fault
  bool rang() const { return ringing_.gain_scale() < 1; }
  const Estimator& estimator() const { return estimator_; }
  const Robot& robot() const { return model_.robot(); }
  const Sequence& sequence() const { return sequence_; }
  const TimeSpent& time_spent() const { return time_spent_; }
  // Fills `child` with the tick that the search would simulate after this action, and returns its
  // reward. Throws std::invalid_argument if there is no such action now.
  double simulate_action(int action, Node& child) const;

 private:
  // This tick's reading of the joints, or null if it is not valid.
  const JointReading* joint_reading() const;
  void wait_for_start(const Observation& observation);
  void guide(double dt);
  void steer_base(bool was_engaged, double dt);
  // Moves a setpoint from the estimate's frame into the autopilot's.
  Setpoint for_autopilot(const Setpoint& setpoint);
  void run_tip_law();
  void set_torque(const Vec3& torque);
  // Sets the torque that bears the arm's weight at known_joints_.
  void hold_arm();
  Rollout rollout() const;

  Model model_;
  SpringRegulator regulator_;
  Route route_;
  std::shared_ptr<Planner> planner_;
  Clock clock_;
  Estimator estimator_;
  Sequence sequence_;
  FaultMonitor faults_;
  StationKeeper station_keeper_;
  RingingDetector ringing_;
  JointLaw joint_law_;
  ChatterLimiter chatter_limiter_;

  std::atomic<bool> stopped_ = false;
  bool engaged_ = false;
  bool repeated_ = false;   // this tick has the same time as the last, so it changes nothing
  bool base_seen_ = false;  // whether any pose has said where the base is
  bool arm_seen_ = false;   // whether the joints have ever been read
  Vec3 known_joints_;       // as read, or else as estimated, or else as last known
  double payload_ = 0;
  Vec3 nominal_ = Vec3::Zero();   // the law's torque
  Vec3 torque_ = Vec3::Zero();    // the last torque that left the guard
  Vec3 residual_ = Vec3::Zero();  // by how much that differed from the law's
  Setpoint setpoint_;             // in the estimate's frame
  Setpoint pose_error_;  // by how much the autopilot's position, velocity and yaw are too high
  SensorFeatures sensor_features_;
  Reference reference_;
  Node root_;
  BeamSearch<Rollout> search_;
  Command command_;
  mutable TimeSpent time_spent_;
};

}  // namespace aeroctl
