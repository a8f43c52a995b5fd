// The vehicle's part of the filter's error state: its layout, its prior, its process noise, its
// linearised dynamics and its bounds. Nothing here depends on which sensors there are.
#pragma once

#include "model/model.hpp"

namespace aeroctl {

// Where the error of each quantity in `State` sits. Each sensor's own states come after these.
struct ErrorIndex {
  static constexpr int kPosition = 0;
  static constexpr int kAttitude = 3;
  static constexpr int kJoints = 6;
  static constexpr int kVelocity = 9;
  static constexpr int kBodyRates = 12;
  static constexpr int kJointRates = 15;
  static constexpr int kForce = 18;
  static constexpr int kMoment = 21;
  static constexpr int kJointDisturbance = 24;
  static constexpr int kFriction = 27;
  static constexpr int kServoGain = 30;
  static constexpr int kPayload = 33;
  static constexpr int kInertia = 34;
  static constexpr int kMomentGain = 35;
  // A rigid arm has none of these.
  static constexpr int kCompliance = 36;
  static constexpr int kSpringTorque = 39;
  static constexpr int kMotorRates = 42;
  static constexpr int kMotorAcceleration = 45;
};

constexpr int kVehicleStates = 48;
constexpr int kRigidStates = ErrorIndex::kCompliance;
// The nine coordinates and their rates, which come first.
constexpr int kMotionStates = ErrorIndex::kForce;
// The states that the accelerations depend on: the joint rates and those that follow them.
constexpr int kDrivingStates = ErrorIndex::kMotorAcceleration - ErrorIndex::kJointRates;
constexpr int kRigidDrivingStates = kRigidStates - ErrorIndex::kJointRates;

constexpr double kNoiseInterval = 0.01;   // s over which every figure of process noise is given
constexpr double kToleranceSigma = 0.58;  // the standard deviation of a value from -1 to 1

using VehicleVector = Matrix<kVehicleStates, 1>;

// Each row is a derivative by the driving states.
template <int Rows>
using Sensitivity = Matrix<Rows, kDrivingStates>;

// The nine accelerations over one step. The linear part is in the world frame.
struct Linearisation {
  Vec9 acceleration = Vec9::Zero();
  Sensitivity<9> sensitivity = Sensitivity<9>::Zero();

  // `state` is the one at the end of the step. With springs, this leaves out every torque on the
  // joints, which linearise_springs() then adds.
  void update(const Model& model, const State& state, const Dynamics& dynamics,
              const StepMeans& means);
};

// Each joint's friction for a friction scale of 1, N m.
inline Vec3 nominal_friction(const Model& model, const State& state, const StepMeans& means) {
  return means.coulomb.cwiseProduct(means.slip) +
         model.robot().viscous_friction.cwiseProduct(model.encoders(state).rates);
}

Matrix<kVehicleStates, kVehicleStates> prior_covariance(const Model& model, const State& state);

// Adds `dt` seconds of drift to the variances of the disturbances and the parameters.
// `gust_variance` is that of the recent corrections to the moment, (N m)^2.
void add_random_walk(const Model& model, double gust_variance, double dt,
                     Eigen::Ref<VehicleVector, 0, Eigen::InnerStride<>> variance);

// The standard deviation of each joint's torque noise during a step, N m. It stands for friction
// near rest, the servo's own error and the push of a joint stop.
Vec3 torque_noise(const Model& model, const State& state, const StepMeans& means);

// Adds an estimated error to the state, keeping each parameter within its bounds.
void apply_correction(const Robot& robot, const VehicleVector& correction, State& state);

}  // namespace aeroctl
