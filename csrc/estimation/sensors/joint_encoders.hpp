// The servos' encoders. They are read in the tick itself, but the rates that they give are late.
#pragma once

#include <array>
#include <optional>

#include "estimation/filter.hpp"
#include "model/workspace.hpp"

namespace aeroctl {

struct JointEncoders : KeepsNewest {
  using Reading = JointReading;
  static constexpr double kMaxAge = 0;

  // The zero error has three states, which only a marker on the tip can show.
  enum { kRateDelay, kZeroError };
  static constexpr int kStates = 4;

  static std::array<SensorState, kStates> states(const Model& model) {
    constexpr double kDelayPriorScale = 2;       // times the tuning's, which is for the body rates
    constexpr double kDelayDrift = 2e-6;         // s
    constexpr Range kDelayRange{-0.005, 0.025};  // s
    constexpr Range kZeroRange{-0.1, 0.1};       // rad
    const auto zero = [&](int joint) {
      return SensorState{0, 0, kZeroRange, ErrorIndex::kJoints + joint, &State::zero_errors, joint};
    };
    return {{{kDelayPriorScale * model.tuning().delay_prior, kDelayDrift, kDelayRange},
             zero(0),
             zero(1),
             zero(2)}};
  }

  static double stamp_error(const double*) { return 0; }

  class Validator {
   public:
    explicit Validator(const Robot& robot) : robot_(robot) {}

    std::optional<Stamped<Reading>> accept(Reading reading, const ValidationContext& context) {
      const double now = context.clock.now();
      reading.angles -= robot_.encoder_offsets;
      for (int joint = 0; joint < 3; ++joint) {
        if (!plausible(robot_, reading, joint)) return std::nullopt;
      }
      if (last_ && !follows_last(reading, context.joints, now - accepted_at_)) return std::nullopt;
      if (!last_ || reading.angles != last_->angles || reading.rates != last_->rates) {
        changed_at_ = now;
      } else if (!within(reading.rates * (now - changed_at_), kFrozenSteps * robot_.joint_step)) {
        return std::nullopt;  // it reports motion and yet never changes, so it is frozen
      }
      last_ = reading;
      accepted_at_ = now;
      return {{now, reading}};
    }

   private:
    static constexpr double kMaxAcceleration = 400;  // rad/s^2
    static constexpr double kAngleTolerance = 0.02;  // rad, beyond what acceleration explains
    static constexpr double kRateTolerance = 1;      // rad/s, likewise
    static constexpr double kMaxAngleJump = 0.1;     // rad, however long the gap
    static constexpr double kGapPeriods = 2.5;       // without a reading, which make a gap
    static constexpr double kFrozenSteps = 2;  // of the encoder, which motion must show within

    bool follows_last(const Reading& reading, const Vec3& expected, double dt) const {
      const double rate_change = kMaxAcceleration * dt;
      const bool continues =
          within(reading.angles - last_->angles - dt * last_->rates,
                 std::min(kAngleTolerance + 0.5 * rate_change * dt, kMaxAngleJump));
      // After a gap, the model knows the angles better than the last reading does.
      const bool resumes =
          dt > kGapPeriods * robot_.period && within(reading.angles - expected, kMaxAngleJump);
      // After a gap so long that the flight has aborted, neither knows them.
      const bool unknown = dt > kMaxGlitch + 2 * robot_.period;
      return (continues || resumes || unknown) &&
             within(reading.rates - last_->rates, kRateTolerance + rate_change);
    }

    const Robot& robot_;
    std::optional<Reading> last_;  // that was accepted
    double accepted_at_ = 0;
    double changed_at_ = 0;
  };

  struct Statistics {
    Vec3 angle_innovation = Vec3::Zero();  // rad, of the newest reading
  };

  static bool fuse(const Reading& reading, double, Statistics& statistics, Filter::Update& update) {
    constexpr double kRestingSteps = 0.25;          // a period: a joint this slow is half at rest
    constexpr double kUniformVarianceDivisor = 12;  // rounding has a variance of step^2 / 12
    const Robot& robot = update.model().robot();
    const Tuning& tuning = update.model().tuning();
    const State& state = update.state();
    const double delay = update.own()[kRateDelay];
    const std::optional<SpringModel>& springs = update.model().springs();
    const Reading expected = update.model().encoders(state);
    const Vec3 acceleration = springs ? state.motor_acceleration : update.acceleration().tail<3>();
    const Vec3 rate_innovation = reading.rates - expected.rates + delay * acceleration;
    statistics.angle_innovation = reading.angles - expected.angles;
    for (int joint = 0; joint < 3; ++joint) {
      VehicleVector angle = VehicleVector::Unit(ErrorIndex::kJoints + joint), rate;
      if (springs) {
        angle[ErrorIndex::kSpringTorque + joint] = 1 / springs->stiffness(state)[joint];
        angle[ErrorIndex::kCompliance + joint] =
            springs->deflection(state)[joint] / state.compliance_scale[joint];
        rate = VehicleVector::Unit(ErrorIndex::kMotorRates + joint);
        rate[ErrorIndex::kMotorAcceleration + joint] = -delay;
      } else {
        rate = update.rate_jacobian(ErrorIndex::kJointRates + joint, -delay);
      }
      // A slow joint repeats its rounding error, so its readings are not independent.
      const double steps = std::abs(expected.rates[joint]) * robot.period / robot.joint_step;
      const double noise_inflation =
          1 + tuning.rest_noise_inflation / (1 + square(steps / kRestingSteps));
      update.fuse_scalar(angle, {{kZeroError + joint, 1}}, statistics.angle_innovation[joint],
                         noise_inflation * square(tuning.joint_noise_scale * robot.joint_step) /
                             kUniformVarianceDivisor);
      update.fuse_scalar(rate, {{kRateDelay, -acceleration[joint]}}, rate_innovation[joint],
                         square(tuning.joint_rate_noise_scale * robot.joint_rate_noise) +
                             square(tuning.delay_noise_share * delay * acceleration[joint]));
    }
    update.correct();
    return true;
  }
};

}  // namespace aeroctl
