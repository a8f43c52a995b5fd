// Checks on raw readings that need no model: finite, in range, fresh and not frozen.
#pragma once

#include <optional>

#include "messages.hpp"
#include "model/robot.hpp"

namespace aeroctl {

// How long a sensor or the clock may be wrong before the flight is given up, s.
constexpr double kMaxGlitch = 0.4;

// The tick's own time, which starts at zero and only goes forward, whatever the caller's does.
class Clock {
 public:
  enum Verdict { kAdvanced, kGlitch, kBroken };

  explicit Clock(double period) : period_(period) {}
  // After kGlitch the time stands still; after kBroken it has moved by one period.
  Verdict read(double time);
  double now() const { return now_; }
  double step() const { return step_; }

 private:
  double period_, now_ = 0, step_ = 0;
  double last_good_ = std::nan(""), last_read_ = std::nan("");
  int glitches_ = 0;
};

class JointScreen {
 public:
  explicit JointScreen(const Robot& robot) : robot_(robot) {}
  // `expected` is where the joints are believed to be.
  bool accepts(const JointReading& reading, const Vec3& expected, double now);

 private:
  const Robot& robot_;
  std::optional<JointReading> last_;
  double accepted_at_ = 0, changed_at_ = 0;
};

class PoseScreen {
 public:
  // The pose, normalised and on the tick's clock, if it is sane and new.
  std::optional<Pose> accept(const Observation& observation, double now);

 private:
  std::optional<Pose> last_;  // as it came
};

}  // namespace aeroctl
