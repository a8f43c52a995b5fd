// The autopilot's own estimate of the base's position, attitude, velocity and body rates.
#pragma once

#include <array>
#include <optional>

#include "estimation/sensors/base_pose.hpp"

namespace aeroctl {

struct AutopilotPose : KeepsNewest {
  using Reading = Pose;
  static constexpr double kMaxAge = 0.15;

  // The stamp error is how much older a pose is than its stamp. The body rates are older still, by
  // their delay. The velocity's bias has three states, in the world frame. So have the errors of
  // the position and, in the body frame, the attitude, which only a marker can show.
  enum { kBodyRateDelay, kStampError, kVelocityBias, kPositionError = 5, kAttitudeError = 8 };
  static constexpr int kStates = 11;

  static std::array<SensorState, kStates> states(const Model& model) {
    constexpr double kDelayDrift = 2e-6;         // s
    constexpr double kBiasDrift = 1e-3;          // share of the velocity's noise
    constexpr Range kDelayRange{-0.005, 0.015};  // s
    constexpr Range kStampRange{-0.02, 0.02};    // s
    constexpr Range kBiasRange{-0.1, 0.1};       // m/s
    constexpr Range kErrorRange{-1, 1};          // m or rad
    const Tuning& tuning = model.tuning();
    const double noise = model.robot().velocity_noise;
    std::array<SensorState, kStates> states{{{tuning.delay_prior, kDelayDrift, kDelayRange},
                                             {tuning.stamp_prior, kDelayDrift, kStampRange}}};
    for (int axis = 0; axis < 3; ++axis) {
      states[kVelocityBias + axis] = {tuning.velocity_bias_prior * noise, kBiasDrift * noise,
                                      kBiasRange, ErrorIndex::kVelocity + axis};
      states[kPositionError + axis] = {0, 0, kErrorRange, ErrorIndex::kPosition + axis};
      states[kAttitudeError + axis] = {0, 0, kErrorRange, ErrorIndex::kAttitude + axis};
    }
    return states;
  }

  static double stamp_error(const double* own) { return own[kStampError]; }

  // Whether `pose` exactly repeats the position and attitude of `last`. With `may_rest`, a repeat
  // is allowed if the pose also reports no motion at all, as a simulator without noise does.
  static bool is_frozen(const Pose& last, const Pose& pose, bool may_rest) {
    if (may_rest && pose.velocity.isZero(0) && pose.body_rates.isZero(0)) return false;
    return pose.position == last.position && pose.attitude.coeffs() == last.attitude.coeffs();
  }

  class Validator {
   public:
    explicit Validator(const Robot&) {}

    std::optional<Stamped<Pose>> accept(Pose pose, const ValidationContext& context) {
      const bool in_range = within(pose.position, kMaxPosition) && is_rotation(pose.attitude) &&
                            within(pose.velocity, kMaxVelocity) &&
                            within(pose.body_rates, kMaxBodyRate);
      if (!in_range || (last_ && is_frozen(*last_, pose, true))) return std::nullopt;
      const std::optional<double> time = stamps_.pass(pose.time, context.clock);
      if (!time) return std::nullopt;
      last_ = pose;
      pose.attitude.normalize();
      return {{*time, pose}};
    }

   private:
    static constexpr double kMaxVelocity = 30;  // m/s
    static constexpr double kMaxBodyRate = 20;  // rad/s

    StampCheck stamps_{kMaxAge};
    std::optional<Pose> last_;  // that was accepted, as it came
  };

  // The measured value minus the expected one.
  struct Innovation {
    Vec3 position = Vec3::Zero();    // world frame
    Vec3 attitude = Vec3::Zero();    // body frame
    Vec3 velocity = Vec3::Zero();    // world frame
    Vec3 body_rates = Vec3::Zero();  // body frame
  };

  struct Statistics {
    Innovation innovation;  // of the newest pose that was fused
    // Running means over the innovations, in units of the robot file's noise.
    double variance = 1;
    double lag_covariance = 0;     // between each one and the one before
    double noise_correlation = 0;  // the ratio of the two, from 0 to 1

    void update(const Robot& robot, const Innovation& newest) {
      constexpr double kWeight = 0.01;         // of each pose in the running means
      constexpr double kMaxProduct = 4;        // so that one outlier cannot swamp them
      constexpr double kVarianceFloor = 1e-3;  // for a pose without noise
      constexpr double kAxes = 6;
      const auto product = [&](const Innovation& a, const Innovation& b) {
        const double sum = a.position.dot(b.position) / square(robot.position_noise) +
                           a.attitude.dot(b.attitude) / square(robot.attitude_noise);
        return std::clamp(sum / kAxes, -kMaxProduct, kMaxProduct);
      };
      variance += kWeight * (product(newest, newest) - variance);
      lag_covariance += kWeight * (product(newest, innovation) - lag_covariance);
      noise_correlation = std::clamp(lag_covariance / (variance + kVarianceFloor), 0.0, 1.0);
      innovation = newest;
    }
  };

  static bool fuse(const Pose& pose, double lead, Statistics& statistics, Filter::Update& update) {
    const Robot& robot = update.model().robot();
    const Tuning& tuning = update.model().tuning();
    const State& state = update.state();
    const double* own = update.own();
    lead -= own[kStampError];
    const double rate_lead = lead - own[kBodyRateDelay];
    const auto [linear, angular, position, attitude] = ExpectedBase(update, lead);
    const Innovation innovation{
        pose.position - Vec3(own + kPositionError) - position,
        rotation_between(rotated(attitude, Vec3(own + kAttitudeError)), pose.attitude),
        pose.velocity - Vec3(own + kVelocityBias) - state.velocity - lead * linear,
        pose.body_rates - state.body_rates - rate_lead * angular};
    if (!passes_gates(innovation, update)) return false;

    // Noise that carries over from one pose to the next averages out slowly, so it counts for more.
    statistics.update(robot, innovation);
    const double noise_inflation =
        1 + tuning.correlation_noise_inflation * square(statistics.noise_correlation);

    for (int axis = 0; axis < 3; ++axis) {
      update.fuse_scalar(
          coordinate_jacobian(ErrorIndex::kPosition + axis, lead),
          {{kStampError, -state.velocity[axis]}, {kPositionError + axis, 1}},
          innovation.position[axis],
          noise_inflation * square(tuning.position_noise_scale * robot.position_noise));
      update.fuse_scalar(
          coordinate_jacobian(ErrorIndex::kAttitude + axis, lead),
          {{kStampError, -state.body_rates[axis]}, {kAttitudeError + axis, 1}},
          innovation.attitude[axis],
          noise_inflation * square(tuning.attitude_noise_scale * robot.attitude_noise));
      update.fuse_scalar(update.rate_jacobian(ErrorIndex::kVelocity + axis, lead),
                         {{kStampError, -linear[axis]}, {kVelocityBias + axis, 1}},
                         innovation.velocity[axis],
                         square(tuning.velocity_noise_scale * robot.velocity_noise));
      update.fuse_scalar(update.rate_jacobian(ErrorIndex::kBodyRates + axis, rate_lead),
                         {{kStampError, -angular[axis]}, {kBodyRateDelay, -angular[axis]}},
                         innovation.body_rates[axis],
                         square(tuning.body_rate_noise_scale * robot.body_rate_noise) +
                             square(tuning.delay_noise_share * rate_lead * angular[axis]));
    }
    update.adapt_gust_noise();
    update.correct();
    return true;
  }

 private:
  static constexpr Gate kPositionGate{0.04, 0.5};  // m
  static constexpr Gate kAttitudeGate{0.06, 1.5};  // rad
  static constexpr Gate kVelocityGate{0.7, 1};     // m/s
  static constexpr Gate kBodyRateGate{2.5, 1};     // rad/s

  static bool passes_gates(const Innovation& innovation, const Filter::Update& update) {
    const Robot& robot = update.model().robot();
    const auto passes = [&](const Vec3& value, int index, Gate gate, double noise) {
      return gate.passes(value, noise, update.largest_sigma(index));
    };
    return passes(innovation.position, ErrorIndex::kPosition, kPositionGate,
                  robot.position_noise) &&
           passes(innovation.attitude, ErrorIndex::kAttitude, kAttitudeGate,
                  robot.attitude_noise) &&
           passes(innovation.velocity, ErrorIndex::kVelocity, kVelocityGate, 0) &&
           passes(innovation.body_rates, ErrorIndex::kBodyRates, kBodyRateGate, 0);
  }
};

}  // namespace aeroctl
