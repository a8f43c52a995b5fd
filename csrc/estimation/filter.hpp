// An error-state Kalman filter over the vehicle, its disturbances and its parameters, followed by
// the sensors' delays and biases. It names no sensor: each one fuses itself through an Update.
//
// A sensor's state joins the covariance when it is first needed, so a flight pays only for the
// sensors that it has.
#pragma once

#include <array>
#include <initializer_list>

#include "estimation/covariance.hpp"
#include "estimation/sensor.hpp"
#include "estimation/spring_transition.hpp"

namespace aeroctl {

// Standard deviations of innovation past which a reading pulls the estimate no harder.
constexpr double kOutlierSigmas = 5;
constexpr int kMaxSensorStates = kMaxStates - kVehicleStates;

class Filter {
 public:
  using SensorStates = std::array<SensorState, kMaxSensorStates>;
  class Update;

  Filter() {}
  // `sensor_states` must outlive it.
  Filter(const Model& model, const State& state, const SensorStates& sensor_states);

  void predict(const ArmCommand& command, const Setpoint& setpoint, double dt);

  const State& state() const { return state_; }
  // The estimates of the sensors' states, in the order in which they were given.
  const double* sensor_estimates() const { return sensor_estimates_.data(); }
  // The RMS of the recent corrections to the roll and pitch moments, N m.
  double gustiness() const { return std::sqrt(gust_variance_); }
  bool finite() const {
    return std::isfinite(covariance_.values.diagonal().head(covariance_.size()).sum() +
                         state_.position.sum() + state_.attitude.w() + state_.joints.sum() +
                         state_.joint_rates.sum() + state_.body_rates.sum());
  }

 private:
  static constexpr double kInitialGustiness = 0.02;  // N m

  // The sensor state's row in the covariance. It is given one if it has none.
  int place_of(int sensor_state);
  void propagate_covariance(const StepMeans& means, const SpringTransition* springs, double dt);
  void add_torque_noise(const Vec3& noise, const Dynamics& dynamics,
                        const SpringTransition* springs, double dt);

  const Model* model_ = nullptr;
  const SensorStates* sensor_states_ = nullptr;
  State state_;
  int vehicle_states_ = 0, states_ = 0;
  std::array<double, kMaxSensorStates> sensor_estimates_{};
  std::array<double, kMaxSensorStates> drifts_{};
  std::array<int, kMaxSensorStates> places_{};  // zero for a state that has none yet
  Covariance covariance_;
  Linearisation linearisation_;  // of the last prediction
  Eigen::Vector2d gust_ = Eigen::Vector2d::Zero();
  double gust_variance_ = square(kInitialGustiness);
};

// One reading's measurement update, as sequential scalar updates. The state and the covariance are
// changed once, in correct(), so every innovation is taken against the same state.
class Filter::Update {
 public:
  // The derivative of a measurement by one of the sensor's own states.
  struct OwnDerivative {
    int state;
    double value;
  };

  // The sensor's states are the `count` from `first` on among all the sensors' states.
  Update(Filter& filter, int first, int count);

  const Model& model() const { return *filter_.model_; }
  const State& state() const { return filter_.state_; }
  // The nine accelerations over the last step. The linear part is in the world frame.
  const Vec9& acceleration() const { return filter_.linearisation_.acceleration; }
  // The estimates of this sensor's own states.
  const double* own() const { return filter_.sensor_estimates() + first_own_; }
  // The largest standard deviation among the three states from `index` on.
  double largest_sigma(int index) const {
    return std::sqrt(filter_.covariance_.values.diagonal().segment<3>(index).maxCoeff());
  }
  // The variance of whatever has this Jacobian.
  double variance_of(const VehicleVector& jacobian, std::initializer_list<OwnDerivative> own) const;

  // The Jacobian of the acceleration of the rate at `index`.
  VehicleVector acceleration_jacobian(int index) const {
    VehicleVector jacobian = VehicleVector::Zero();
    jacobian.segment<kDrivingStates>(ErrorIndex::kJointRates) =
        filter_.linearisation_.sensitivity.row(index - ErrorIndex::kVelocity).transpose();
    return jacobian;
  }
  // The Jacobian of the rate at `index`, as that rate will be `lead` seconds from now.
  VehicleVector rate_jacobian(int index, double lead) const {
    VehicleVector jacobian = lead * acceleration_jacobian(index);
    jacobian[index] += 1;
    return jacobian;
  }

  // For a sensor that sees the three vehicle states from `index` on independently. Other sensors'
  // biases in those states can then be told from the states themselves, and this makes both
  // uncertain by `sigma` more. Call it once, before fusing anything.
  void release_biases(int index, double sigma);
  // Lets those biases drift by at least this standard deviation over kNoiseInterval in the next
  // predictions.
  void set_bias_drift(int index, double drift);

  // Fuses one number. `innovation` is the measured value minus the expected one.
  void fuse_scalar(const VehicleVector& jacobian, std::initializer_list<OwnDerivative> own,
                   double innovation, double noise_variance);

  // The process noise for gusts follows the corrections to the moment. One sensor calls
  // adapt_gust_noise(), which also takes in what the others have counted since.
  void count_towards_gusts() { filter_.gust_ += correction_.segment<2>(ErrorIndex::kMoment); }
  void adapt_gust_noise();

  void correct();

 private:
  static constexpr int kMaxPending = 12;  // scalars between updates of the covariance

  void update_covariance();

  Filter& filter_;
  int first_own_;
  StateVector correction_ = StateVector::Zero();
  // Each column times its own transpose has yet to be subtracted from the covariance.
  StateColumns<kMaxPending> pending_;
  int pending_count_ = 0;
};

}  // namespace aeroctl
