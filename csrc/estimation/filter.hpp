// An error-state Kalman filter over the vehicle, its disturbances, and how it and its sensors
// differ from the robot file.
#pragma once

#include "model/model.hpp"

namespace aeroctl {

// Measured minus expected, for the newest readings.
struct Surprise {
  Vec3 joints = Vec3::Zero(), joint_rates = Vec3::Zero();
  Vec3 position = Vec3::Zero(), velocity = Vec3::Zero();    // world frame
  Vec3 attitude = Vec3::Zero(), body_rates = Vec3::Zero();  // body frame
};

struct SensorFlaws {
  double stamp_error = 0;  // how much older a pose is than its stamp, s
  double body_rate_delay = 0, joint_rate_delay = 0;
  Vec3 velocity_bias = Vec3::Zero();
  double noise_correlation = 0;  // between the errors of successive poses
};

class Filter {
 public:
  // Where each quantity's error sits. Those from kJointRates to kSensors move the accelerations.
  enum Index {
    kPosition = 0,
    kAttitude = 3,
    kJoints = 6,
    kVelocity = 9,
    kBodyRates = 12,
    kJointRates = 15,
    kForce = 18,
    kMoment = 21,
    kJointDisturbance = 24,
    kFriction = 27,
    kServoGain = 30,
    kPayload = 33,
    kInertia = 34,
    kMomentGain = 35,
    kSensors = 36,
    kStampError = 36,
    kBodyRateDelay = 37,
    kJointRateDelay = 38,
    kVelocityBias = 39,
    kSize = 42
  };

  Filter() = default;
  Filter(const Model& model, const Pose& pose, const JointReading& joints);

  void predict(const Vec3& torque, const Setpoint& setpoint, double dt);
  void observe(const JointReading& joints);
  // The pose is stamped `lead` seconds after the filter's time. False if it is implausible.
  bool observe(const Pose& pose, double lead);

  const State& state() const { return state_; }
  const SensorFlaws& flaws() const { return flaws_; }
  const Surprise& surprise() const { return surprise_; }
  double gustiness() const { return std::sqrt(moment_activity_); }  // N m a period
  bool finite() const;

 private:
  static constexpr int kDrivers = kSensors - kJointRates;
  using Vector = Matrix<kSize, 1>;

  // Readings taken one by one. The covariance owes the square of each gain, and pays them at once.
  struct Update {
    Vector correction = Vector::Zero();
    Matrix<kSize, 12> gains;
    int count = 0;
  };

  void linearise(const Dynamics& dynamics, const StepMeans& means);
  void add_process_noise(const Dynamics& dynamics, const StepMeans& means, double dt);
  // The sensitivity of one of the nine rates, `lead` seconds from now.
  Vector rate_row(int rate, double lead) const;
  void absorb(const Vector& row, double surprise, double variance, Update& update) const;
  void correct(const Update& update);

  const Model* model_ = nullptr;
  State state_;
  SensorFlaws flaws_;
  Surprise surprise_;
  Matrix<kSize, kSize> covariance_;
  Vec9 acceleration_;                // over the last step; the linear part is in the world frame
  Matrix<9, kDrivers> sensitivity_;  // of that acceleration
  double moment_activity_ = 0, pose_power_ = 1, pose_echo_ = 0;
};

}  // namespace aeroctl
