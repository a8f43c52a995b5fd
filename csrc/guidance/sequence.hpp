// The tracker's stage machine, which says where the base and the arm should be in each stage.
#pragma once

#include "guidance/route.hpp"
#include "guidance/tau_trajectory.hpp"
#include "model/model.hpp"

namespace aeroctl {

class Sequence {
 public:
  // Stages only ever follow in this order, though some may be skipped.
  enum class Stage {
    kBackOff,  // away from the wall, with the arm and the heading as they were found
    kUnstow,   // to the staging point, while turning to the wall and unfolding the arm
    kCloseIn,  // up to the first point under the tip law, and settling there
    kFollow,   // along the route
    kRetreat,  // away from the wall under the tip law
    kStow      // folding the arm under the joint law
  };

  Sequence(const Robot& robot, const Route& route) : robot_(robot), route_(route) {}

  // The angles that put the tip on the first point.
  Vec3 first_joints() const;

  // Makes the base hover here.
  void rest_at(const Vec3& position, double yaw);
  // Stops any turn, and holds this yaw instead. It is not for the stage that follows the route.
  void hold_heading(double yaw);
  // Chooses the first stage for a vehicle that is found in this state.
  void begin(const State& state);
  // Moves on by `dt` seconds. Returns false if the vehicle has taken too long to settle.
  bool advance(const State& state, double dt);
  // An orderly retreat: the tip law holds the tip until the vehicle is clear of the wall.
  void retreat();
  // A retreat that needs no pose: the arm folds at once, from these angles.
  void abort(const Vec3& joints);

  const Route& route() const { return route_; }
  Stage stage() const { return stage_; }
  Phase phase() const;
  bool holds_tip() const { return stage_ >= Stage::kCloseIn && stage_ <= Stage::kRetreat; }
  bool stowed() const { return stage_ == Stage::kStow && time_ >= duration_; }
  double share_left() const { return 1 - route_time(0) / route_.duration(); }
  // The row being flown. Before the route it is the first, and after it the last that was flown.
  const Route::Row& row() const { return route_.row(route_time(0)); }
  double yaw() const { return wrapped(heading().position.x()); }

  // Each of these looks `ahead` seconds from now.
  double route_time(double ahead) const;
  bool on_stroke(double ahead) const {
    return stage_ == Stage::kFollow && route_.row(time_ + ahead).on_curve;
  }
  Motion base(double ahead) const;
  Motion tip(double ahead) const;                                       // while holds_tip()
  Motion joints(double ahead) const { return arm_.at(time_ + ahead); }  // otherwise
  // From the nearest point of the tip's path to `point`.
  Vec3 path_error(const Vec3& point, double ahead) const;

 private:
  // The yaw, unwrapped, as the x component of a motion.
  Motion heading() const;
  bool faces_wall(const State& state) const;
  void unstow(const Vec3& joints);
  void close_in(const Motion& tip);
  void stow(const Vec3& joints, const Vec3& place, double duration);
  // `arm` and `arm_goal` are of the tip in the stages that hold it, and of the joints in the
  // others.
  void enter(Stage stage, double least_duration, const Vec3& place, double yaw, const Motion& arm,
             const Vec3& arm_goal);

  const Robot& robot_;
  const Route& route_;
  Stage stage_ = Stage::kBackOff;
  double time_ = 0;      // s since this stage began
  double duration_ = 0;  // s that it is planned to take
  double progress_ = 0;  // the route's time when it was left
  TauTrajectory base_, heading_, arm_;
};

}  // namespace aeroctl
