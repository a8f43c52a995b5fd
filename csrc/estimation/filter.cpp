#include "estimation/filter.hpp"

// ARM always has fused multiply-add. On x86 these functions are built with and without it.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define AEROCTL_WITH_FMA __attribute__((target_clones("fma", "default"), flatten))
#else
#define AEROCTL_WITH_FMA
#endif

namespace aeroctl {
namespace {

using I = ErrorIndex;
using S = SpringTransition;

constexpr double kMaxGustiness = 0.1;  // N m that one correction may count for
constexpr double kGustWeight = 0.01;   // of each correction, in the running mean

// The states after the motion that a step with springs changes.
constexpr int kSpringStates = kVehicleStates - I::kSpringTorque;

// The transition matrix F of one step, which is never formed.
struct Transition {
  // Multiplies the first `count` rows by F^T from the right.
  template <class Rows>
  void apply(Rows& rows, int count) const {
    for (int row = 0; row < count; row += kTileRows) {
      const auto three = [&](int index) { return rows.template block<kTileRows, 3>(row, index); };
      const auto nine = [&](int index) { return rows.template block<kTileRows, 9>(row, index); };
      const auto driving = rows.template middleCols<kDrivingStates>(I::kJointRates);
      const auto spring_tile = [&](int first) {
        return tile_of(driving, row, springs->change, first, kDrivingStates);
      };
      Matrix<kTileRows, 9> acceleration;
      for (int first = 0; first < 9; first += 3) {
        acceleration.middleCols<3>(first) =
            springs ? spring_tile(first)
                    : tile_of(driving, row, sensitivity, first, kRigidDrivingStates);
      }
      const Matrix<kTileRows, 3> attitude = three(I::kAttitude);
      acceleration.leftCols<3>() += attitude.lazyProduct(by_tilt.transpose());
      nine(I::kPosition) += dt * (nine(I::kVelocity) + 0.5 * dt * acceleration);
      three(I::kAttitude) += attitude.lazyProduct(by_rotation.transpose());
      if (springs) {
        const Matrix<kTileRows, 3> early = spring_tile(S::kEarlyTorque);
        const Matrix<kTileRows, 3> torque = spring_tile(S::kSpringTorque);
        const Matrix<kTileRows, 3> rates = spring_tile(S::kMotorRates);
        nine(I::kPosition) += early.lazyProduct(springs->by_spring.transpose());
        three(I::kSpringTorque) += torque;
        three(I::kMotorRates) += rates;
        three(I::kMotorAcceleration) = rates / dt;
      }
      nine(I::kVelocity) += dt * acceleration;
    }
  }

  const Sensitivity<9>& sensitivity;
  const SpringTransition* springs;
  Mat3 by_tilt, by_rotation;
  double dt;
};

}  // namespace

Filter::Filter(const Model& model, const State& state, const SensorStates& sensor_states)
    : model_(&model),
      sensor_states_(&sensor_states),
      state_(state),
      vehicle_states_(model.springs() ? kVehicleStates : kRigidStates),
      states_(vehicle_states_) {
  covariance_.grow(states_);
  covariance_.values.topLeftCorner(states_, states_) =
      prior_covariance(model, state).topLeftCorner(states_, states_);
}

int Filter::place_of(int sensor_state) {
  int& place = places_[sensor_state];
  if (place == 0) {
    place = states_++;
    covariance_.grow(states_);
    covariance_.values(place, place) = square((*sensor_states_)[sensor_state].prior);
    drifts_[sensor_state] = (*sensor_states_)[sensor_state].drift;
  }
  return place;
}

void Filter::predict(const ArmCommand& command, const Setpoint& setpoint, double dt) {
  const Dynamics dynamics = model_->dynamics(state_);
  const StepMeans means = model_->advance(state_, dynamics, command, setpoint, dt);
  linearisation_.update(*model_, state_, dynamics, means);
  SpringTransition transition;
  const SpringTransition* springs = model_->springs() ? &transition : nullptr;
  if (springs) transition = linearise_springs(*model_, state_, dynamics, means, dt, linearisation_);
  propagate_covariance(means, springs, dt);

  auto variance = covariance_.values.diagonal();
  add_random_walk(*model_, gust_variance_, dt, variance.head<kVehicleStates>());
  for (int index = 0; index < kMaxSensorStates; ++index) {
    if (places_[index]) variance[places_[index]] += dt / kNoiseInterval * square(drifts_[index]);
  }
  add_torque_noise(torque_noise(*model_, state_, means), dynamics, springs, dt);
}

// P = F P F^T. Only the rows and columns of the motion and the springs change.
AEROCTL_WITH_FMA void Filter::propagate_covariance(const StepMeans& means,
                                                   const SpringTransition* springs, double dt) {
  const Transition transition{
      linearisation_.sensitivity, springs,
      -state_.attitude.toRotationMatrix() * skew(means.acceleration.head<3>()),
      -dt * skew(state_.body_rates), dt};
  auto& values = covariance_.values;
  const int size = covariance_.size(), changed = kMotionStates + (springs ? kSpringStates : 0);
  const auto index_of = [](int number) {
    return number < kMotionStates ? number : number - kMotionStates + I::kSpringTorque;
  };
  transition.apply(values, size);
  Matrix<whole_tiles(kMotionStates + kSpringStates), kMaxStates> rows;
  for (int column = 0; column < size; ++column) {
    rows.block<kMotionStates, 1>(0, column) = values.block<1, kMotionStates>(column, 0);
    if (!springs) continue;
    rows.block<kSpringStates, 1>(kMotionStates, column) =
        values.block<1, kSpringStates>(column, I::kSpringTorque);
    rows.col(column).tail<rows.RowsAtCompileTime - kMotionStates - kSpringStates>().setZero();
  }
  transition.apply(rows, changed);
  for (int column = 0; column < size; ++column) {
    values.block<kMotionStates, 1>(0, column) = rows.block<kMotionStates, 1>(0, column);
    if (!springs) continue;
    values.block<kSpringStates, 1>(I::kSpringTorque, column) =
        rows.block<kSpringStates, 1>(kMotionStates, column);
  }
  for (int first = 0; first < changed; ++first) {
    for (int second = 0; second < first; ++second) {
      values(index_of(second), index_of(first)) = values(index_of(first), index_of(second));
    }
  }
}

AEROCTL_WITH_FMA void Filter::add_torque_noise(const Vec3& noise, const Dynamics& dynamics,
                                               const SpringTransition* springs, double dt) {
  // Each column is the error that one standard deviation of one torque makes in a step.
  Matrix<kVehicleStates, 6> effect = Matrix<kVehicleStates, 6>::Zero();
  const auto accelerate = [&](int column, const Matrix<9, 3>& acceleration) {
    effect.block<9, 3>(I::kPosition, column) = 0.5 * dt * dt * acceleration;
    effect.block<9, 3>(I::kVelocity, column) = dt * acceleration;
  };
  if (!springs) {
    Matrix<9, 3> acceleration = dynamics.inverse_mass.rightCols<3>() * noise.asDiagonal();
    acceleration.topRows<3>() =
        (state_.attitude.toRotationMatrix() * acceleration.topRows<3>()).eval();
    accelerate(0, acceleration);
    covariance_.add_outer_products<1>(effect, 3, kMotionStates);
    return;
  }
  // That noise acts on the motors, as a joint's disturbance does. The links get their own.
  const Matrix<S::kRows, 3> change =
      springs->change.middleCols<3>(I::kJointDisturbance - I::kJointRates) * noise.asDiagonal();
  accelerate(0, change.topRows<9>());
  effect.block<9, 3>(I::kPosition, 0) += springs->by_spring * change.middleRows<3>(S::kEarlyTorque);
  effect.block<6, 3>(I::kSpringTorque, 0) = change.middleRows<6>(S::kSpringTorque);
  effect.block<3, 3>(I::kMotorAcceleration, 0) = change.middleRows<3>(S::kMotorRates) / dt;
  accelerate(3, springs->by_spring * (model_->tuning().link_noise_share * noise).asDiagonal());
  effect.block<3, 3>(I::kSpringTorque, 3) =
      -(model_->springs()->stiffness(state_).asDiagonal() * effect.block<3, 3>(I::kJoints, 3));
  covariance_.add_outer_products<1>(effect, 6, kVehicleStates);
}

Filter::Update::Update(Filter& filter, int first, int count) : filter_(filter), first_own_(first) {
  for (int index = first; index < first + count; ++index) {
    if ((*filter.sensor_states_)[index].prior > 0) filter.place_of(index);
  }
}

double Filter::Update::variance_of(const VehicleVector& jacobian,
                                   std::initializer_list<OwnDerivative> own) const {
  const int size = filter_.covariance_.size();
  StateVector row = StateVector::Zero();
  row.head(filter_.vehicle_states_) = jacobian.head(filter_.vehicle_states_);
  for (const OwnDerivative& derivative : own) {
    if (const int place = filter_.places_[first_own_ + derivative.state])
      row[place] = derivative.value;
  }
  double variance = 0;
  for (int index = 0; index < size; ++index) {
    variance += row[index] * filter_.covariance_.values.col(index).head(size).dot(row.head(size));
  }
  return variance;
}

void Filter::Update::release_biases(int index, double sigma) {
  for (int bias = 0; bias < kMaxSensorStates; ++bias) {
    const int biased = (*filter_.sensor_states_)[bias].bias_of;
    if (biased < index || biased >= index + 3) continue;
    // Their sum is as well known as before.
    const int place = filter_.place_of(bias);
    auto& values = filter_.covariance_.values;
    values(place, place) += square(sigma);
    values(biased, biased) += square(sigma);
    values(place, biased) = values(biased, place) -= square(sigma);
  }
}

void Filter::Update::set_bias_drift(int index, double drift) {
  for (int bias = 0; bias < kMaxSensorStates; ++bias) {
    const SensorState& state = (*filter_.sensor_states_)[bias];
    if (state.bias_of >= index && state.bias_of < index + 3) {
      filter_.drifts_[bias] = std::max(drift, filter_.drifts_[bias]);
    }
  }
}

AEROCTL_WITH_FMA void Filter::Update::fuse_scalar(const VehicleVector& jacobian,
                                                  std::initializer_list<OwnDerivative> own,
                                                  double innovation, double noise_variance) {
  if (pending_count_ == kMaxPending) update_covariance();
  // H is sparse, so only its entries that are not zero are kept.
  std::array<int, kMaxStates> places;
  std::array<double, kMaxStates> slopes;
  int count = 0;
  for (int index = 0; index < filter_.vehicle_states_; ++index) {
    places[count] = index;
    slopes[count] = jacobian[index];
    count += jacobian[index] != 0;
  }
  for (const OwnDerivative& derivative : own) {
    places[count] = filter_.places_[first_own_ + derivative.state];
    slopes[count] = derivative.value;
    count += places[count] != 0;
  }
  const auto times_h = [&](const auto& vector) {
    double sum = 0;
    for (int k = 0; k < count; ++k) sum += slopes[k] * vector[places[k]];
    return sum;
  };

  std::array<double, kMaxPending> pending_slopes;
  for (int first = 0; first < pending_count_; first += 2) {  // two sums at once wait less
    double sum = 0, next = 0;
    const int second = std::min(first + 1, pending_count_ - 1);
    for (int k = 0; k < count; ++k) {
      sum += slopes[k] * pending_(places[k], first);
      next += slopes[k] * pending_(places[k], second);
    }
    pending_slopes[first] = sum, pending_slopes[second] = next;
  }
  const int size = filter_.covariance_.size();
  auto cross = pending_.col(pending_count_);  // P H^T
  for (int row = 0; row < size; row += kTileRows) {
    Matrix<kTileRows, 1> sum = Matrix<kTileRows, 1>::Zero(), pending_sum = sum;
    for (int k = 0; k < count; ++k) {
      sum += slopes[k] * filter_.covariance_.values.block<kTileRows, 1>(row, places[k]);
    }
    for (int k = 0; k < pending_count_; ++k) {
      pending_sum += pending_slopes[k] * pending_.block<kTileRows, 1>(row, k);
    }
    cross.segment<kTileRows>(row) = sum - pending_sum;
  }
  innovation -= times_h(correction_);
  double innovation_variance = times_h(cross) + noise_variance;
  innovation_variance *=
      std::max(1.0, std::abs(innovation) / (kOutlierSigmas * std::sqrt(innovation_variance)));
  const double gain = innovation / innovation_variance, scale = 1 / std::sqrt(innovation_variance);
  for (int row = 0; row < size; row += kTileRows) {
    correction_.segment<kTileRows>(row) += gain * cross.segment<kTileRows>(row);
    cross.segment<kTileRows>(row) *= scale;
  }
  ++pending_count_;
}

void Filter::Update::adapt_gust_noise() {
  count_towards_gusts();
  const double variance = filter_.gust_.squaredNorm() / 2;
  filter_.gust_.setZero();
  filter_.gust_variance_ +=
      kGustWeight * (std::min(variance, square(kMaxGustiness)) - filter_.gust_variance_);
}

AEROCTL_WITH_FMA void Filter::Update::update_covariance() {
  Covariance& covariance = filter_.covariance_;
  covariance.add_outer_products<-1>(pending_, pending_count_, covariance.size());
  pending_count_ = 0;
}

void Filter::Update::correct() {
  update_covariance();
  VehicleVector vehicle = correction_.head<kVehicleStates>();
  vehicle.tail(kVehicleStates - filter_.vehicle_states_).setZero();
  apply_correction(model().robot(), vehicle, filter_.state_);
  Linearisation& linearisation = filter_.linearisation_;
  linearisation.acceleration +=
      linearisation.sensitivity.lazyProduct(vehicle.segment<kDrivingStates>(I::kJointRates));
  for (int index = 0; index < kMaxSensorStates; ++index) {
    if (filter_.places_[index] == 0) continue;
    const SensorState& state = (*filter_.sensor_states_)[index];
    double& estimate = filter_.sensor_estimates_[index];
    estimate = state.range.clamp(estimate + correction_[filter_.places_[index]]);
    if (state.copy_to) (filter_.state_.*state.copy_to)[state.element] = estimate;
  }
}

}  // namespace aeroctl
