// The controller's own model of the vehicle: rigid bodies, servos, friction and the autopilot.
#pragma once

#include "messages.hpp"
#include "model/dynamics.hpp"
#include "tuning.hpp"

namespace aeroctl {

struct State {
  Vec3 position = Vec3::Zero(), velocity = Vec3::Zero();  // world frame
  Quaternion attitude = Quaternion::Identity();
  Vec3 body_rates = Vec3::Zero();
  Vec3 joints = Vec3::Zero(), joint_rates = Vec3::Zero();

  // What the actuators give now, after their lags.
  Vec3 servo_torque = Vec3::Zero(), rotor_moment = Vec3::Zero();
  double thrust = 0;

  // What the model does not explain. The autopilot's integrators are lumped in here.
  Vec3 force = Vec3::Zero();   // world frame
  Vec3 moment = Vec3::Zero();  // body frame
  Vec3 joint_disturbance = Vec3::Zero();

  // How this vehicle differs from its file.
  Vec3 friction_scale = Vec3::Ones(), servo_gain = Vec3::Ones();
  double payload = 0, inertia_scale = 1, moment_gain = 1;
};

// The tip in the world frame.
inline Vec3 tip_of(const Robot& robot, const State& state) {
  return state.position + state.attitude * tip_of(robot, ArmAxes(state.joints));
}

// What happened during a step, on average: the filter linearises about it.
struct StepMeans {
  Vec9 acceleration = Vec9::Zero();
  Vec3 servo_torque = Vec3::Zero(), rotor_moment = Vec3::Zero();
  Vec3 slip = Vec3::Zero();      // the share of Coulomb friction at work, signed
  Vec3 grip = Vec3::Zero();      // its slope by joint rate, s/rad
  Vec3 sticking = Vec3::Zero();  // 1 at rest, 0 sliding
};

class Model {
 public:
  Model(const Robot& robot, const Tuning& tuning);

  const Robot& robot() const { return robot_; }
  const Tuning& tuning() const { return tuning_; }

  Dynamics dynamics(const State& state) const {
    return {robot_,        state.joints,       state.body_rates, state.joint_rates,
            state.payload, state.inertia_scale};
  }

  // The nine accelerations when the servos give no torque and no joint has Coulomb friction.
  Vec9 drift(const State& state, const Dynamics& dynamics) const;

  // Moves `state` on by `dt`, which should not be much over one period.
  StepMeans advance(State& state, const Dynamics& dynamics, const Vec3& torque,
                    const Setpoint& setpoint, double dt) const;

 private:
  // A first-order lag over one substep: how much of a gap is left at its end, and on average.
  struct Lag {
    Lag(double time_constant, double dt);
    double left, mean_left;
  };

  Robot robot_;
  Tuning tuning_;
  Lag servo_lag_, rotor_lag_;  // for a step of exactly one period
};

}  // namespace aeroctl
