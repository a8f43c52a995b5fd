// What a sensor gives the estimator. Each sensor is one header in sensors/, with a struct that has:
//
//   using Reading = ...;
//   static constexpr double kMaxAge;  // s: how late a reading may arrive
//
//   // The sensor's own delays and biases, which the filter estimates. Each starts at zero.
//   static constexpr int kStates;
//   static std::array<SensorState, kStates> states(const Model&);
//   // How much older a reading is than its stamp, s, given the estimates of those states.
//   static double stamp_error(const double* own);
//
//   // Checks raw readings once, as they arrive: finite, in range, fresh and not frozen.
//   class Validator {
//     explicit Validator(const Robot&);
//     std::optional<Stamped<Reading>> accept(const Reading&, const ValidationContext&);
//   };
//
//   // Whatever fuse() remembers or reports, such as its innovations.
//   struct Statistics;
//   // Fuses a reading that is stamped `lead` seconds after the filter's time. Returns false,
//   // having changed nothing, if the reading is implausible.
//   static bool fuse(const Reading&, double lead, Statistics&, Filter::Update&);
//   // Makes one reading of those that arrive together and fall in the same tick, which bounds the
//   // cost of a fast sensor. `count` readings are in `into` so far. Returns the share of the way
//   // from their time to the newer one's at which the result lies.
//   static double merge(Reading& into, int count, const Reading& newer);
//
// A reading is fused again whenever an older one arrives after it. So fuse() must keep all that it
// remembers in its Statistics, which are rewound together with the filter.
#pragma once

#include <optional>

#include "estimation/clock.hpp"
#include "model/state.hpp"

namespace aeroctl {

// The most readings of one sensor that a tick takes. It keeps the newest.
constexpr int kMaxReadingsPerTick = 16;

// One delay or bias, in its own unit.
struct SensorState {
  // The standard deviation at the start. With none, the state stays at zero until another sensor
  // releases it.
  double prior = 0;
  double drift = 0;  // standard deviation over kNoiseInterval
  Range range{0, 0};
  int bias_of = -1;  // the vehicle's state that the sensor reads too high by this, if any
  // If the model needs the estimate too, it is copied to this element of the State.
  Vec3 State::* copy_to = nullptr;
  int element = 0;
};

template <class Reading>
struct Stamped {
  double time;  // s, on the kernel's clock
  Reading reading;
};

struct ValidationContext {
  const Clock& clock;
  const Vec3& joints;  // rad: where the joints are believed to be
};

constexpr double kMaxStampLead = 0.02;  // s that a stamp may lie in the future
constexpr double kMaxPosition = 1e8;    // m from the origin

inline bool is_rotation(const Quaternion& attitude) {
  constexpr double kNormTolerance = 0.1;
  return std::abs(attitude.norm() - 1) < kNormTolerance;
}

// Checks a sensor's stamps, and moves them from the caller's clock to the kernel's.
class StampCheck {
 public:
  explicit StampCheck(double max_age) : max_age_(max_age) {}

  // Returns nothing if the stamp is too old, in the future, or not after the last that passed.
  std::optional<double> pass(double stamp, const Clock& clock) {
    const double age = clock.callers_time() - stamp;
    // A stamp that is much older than the last one means that the clock has jumped back.
    const bool stale = stamp <= last_ && last_ - stamp < kMaxGlitch;
    if (!(age >= -kMaxStampLead && age <= max_age_) || stale) return std::nullopt;
    last_ = stamp;
    return clock.now() - age;
  }

 private:
  double max_age_;
  double last_ = std::nan("");
};

// For a sensor whose newest reading is as good as several.
struct KeepsNewest {
  template <class Reading>
  static double merge(Reading& into, int, const Reading& newer) {
    into = newer;
    return 1;
  }
};

}  // namespace aeroctl
