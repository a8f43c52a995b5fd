// An accelerometer and a gyroscope at the base's origin. They show a gust before any pose does.
#pragma once

#include <array>

#include "estimation/sensors/base_pose.hpp"

namespace aeroctl {

struct Imu {
  using Reading = ImuSample;
  static constexpr double kMaxAge = 0.1;

  // The stamp error is how much older a sample is than its stamp. Each bias has three states.
  enum { kStampError, kForceBias, kRateBias = 4 };
  static constexpr int kStates = 7;

  static std::array<SensorState, kStates> states(const Model& model) {
    constexpr double kStampDrift = 2e-6;                   // s
    constexpr Range kStampRange{-0.01, 0.03};              // s
    constexpr SensorState kForce{0.2, 3e-4, {-1.5, 1.5}};  // m/s^2
    constexpr SensorState kRate{0.01, 1e-5, {-0.1, 0.1}};  // rad/s
    return {{{model.tuning().stamp_prior, kStampDrift, kStampRange},
             kForce,
             kForce,
             kForce,
             kRate,
             kRate,
             kRate}};
  }

  static double stamp_error(const double* own) { return own[kStampError]; }

  // The mean, which takes out most of the rotors' vibration.
  static double merge(ImuSample& into, int count, const ImuSample& newer) {
    const double share = 1.0 / (count + 1);
    into.specific_force += share * (newer.specific_force - into.specific_force);
    into.body_rates += share * (newer.body_rates - into.body_rates);
    return share;
  }

  class Validator {
   public:
    explicit Validator(const Robot&) {}

    std::optional<Stamped<ImuSample>> accept(const ImuSample& sample,
                                             const ValidationContext& context) {
      const bool frozen = sample.body_rates == last_rates_;
      if (frozen || !within(sample.specific_force, kMaxForce) ||
          !within(sample.body_rates, kMaxRate)) {
        return std::nullopt;
      }
      const std::optional<double> time = stamps_.pass(sample.time, context.clock);
      if (!time) return std::nullopt;
      last_rates_ = sample.body_rates;
      return {{*time, sample}};
    }

   private:
    static constexpr double kMaxForce = 160;  // m/s^2, the range of a usual accelerometer
    static constexpr double kMaxRate = 20;    // rad/s

    StampCheck stamps_{kMaxAge};
    Vec3 last_rates_ = Vec3::Constant(std::nan(""));
  };

  struct Statistics {};

  static bool fuse(const ImuSample& sample, double lead, Statistics&, Filter::Update& update) {
    const Robot& robot = update.model().robot();
    const Tuning& tuning = update.model().tuning();
    const State& state = update.state();
    const double* own = update.own();
    lead -= own[kStampError];
    const Vec3 angular = update.acceleration().segment<3>(3);
    const Mat3 rotation = state.attitude.toRotationMatrix();
    const Vec3 rates =
        sample.body_rates - Vec3(own + kRateBias) - state.body_rates - lead * angular;
    // The force is compared in the world frame, in which the filter has the acceleration.
    const Vec3 force = rotation * (sample.specific_force - Vec3(own + kForceBias)) -
                       update.acceleration().head<3>() - kGravity * Vec3::UnitZ();
    if (!kRateGate.passes(rates, robot.gyroscope_noise,
                          update.largest_sigma(ErrorIndex::kBodyRates)) ||
        !kForceGate.passes(force, robot.accelerometer_noise, 0)) {
      return false;
    }
    for (int axis = 0; axis < 3; ++axis) {
      update.fuse_scalar(update.rate_jacobian(ErrorIndex::kBodyRates + axis, lead),
                         {{kStampError, -angular[axis]}, {kRateBias + axis, 1}}, rates[axis],
                         square(tuning.gyroscope_noise_scale * robot.gyroscope_noise) +
                             square(tuning.delay_noise_share * lead * angular[axis]));
      update.fuse_scalar(update.acceleration_jacobian(ErrorIndex::kVelocity + axis),
                         {{kForceBias, rotation(axis, 0)},
                          {kForceBias + 1, rotation(axis, 1)},
                          {kForceBias + 2, rotation(axis, 2)}},
                         force[axis],
                         square(tuning.accelerometer_noise_scale * robot.accelerometer_noise));
    }
    update.count_towards_gusts();
    update.correct();
    return true;
  }

 private:
  // An IMU in other axes or units fails these, and is then left out.
  static constexpr Gate kRateGate{0.2, 2};  // rad/s
  static constexpr Gate kForceGate{3, 0};   // m/s^2
};

}  // namespace aeroctl
