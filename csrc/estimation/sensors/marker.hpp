// What the markers of a motion capture system have in common.
#pragma once

#include <array>

#include "estimation/sensors/base_pose.hpp"

namespace aeroctl {

template <class MarkerReading>
struct Marker : KeepsNewest {
  using Reading = MarkerReading;
  static constexpr double kMaxAge = 0.2;

  // How much older a reading is than its stamp and the robot file's delay say.
  enum { kStampError };
  static constexpr int kStates = 1;

  static std::array<SensorState, kStates> states(const Model& model) {
    constexpr double kDrift = 5e-6;       // s
    constexpr Range kRange{-0.03, 0.06};  // s
    return {{{model.tuning().marker_stamp_prior, kDrift, kRange}}};
  }

  static double stamp_error(const double* own) { return own[kStampError]; }

  class Validator {
   public:
    explicit Validator(const Robot& robot) : delay_(robot.marker_delay) {}

    // A real marker always has noise, so a position that repeats exactly is frozen.
    std::optional<Stamped<Reading>> accept(Reading reading, const ValidationContext& context) {
      if (!within(reading.position, kMaxPosition) || reading.position == last_) return std::nullopt;
      if constexpr (std::is_same_v<Reading, MarkerPose>) {
        if (!is_rotation(reading.attitude)) return std::nullopt;
        reading.attitude.normalize();
      }
      const std::optional<double> time = stamps_.pass(reading.time - delay_, context.clock);
      if (!time) return std::nullopt;
      last_ = reading.position;
      return {{*time, reading}};
    }

   private:
    double delay_;
    StampCheck stamps_{kMaxAge};
    Vec3 last_ = Vec3::Constant(std::nan(""));
  };
};

}  // namespace aeroctl
