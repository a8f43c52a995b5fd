// Validates each sensor's raw readings, and gives those that pass to the history to be fused.
#pragma once

#include <optional>
#include <tuple>

#include "estimation/history.hpp"
#include "estimation/sensors/list.hpp"

namespace aeroctl {

// One sensor's raw readings in one tick, oldest first.
template <class Sensor>
struct Readings {
  Readings() {}  // leaves the items unset, as a tick fills few of them

  std::array<typename Sensor::Reading, kMaxReadingsPerTick> items;
  int count = 0;
};

// What a tick reads.
class Observation {
 public:
  explicit Observation(double now) : time(now) {}

  // Readings may come in any order. Past kMaxReadingsPerTick, the oldest is dropped.
  template <class Sensor>
  void add(const typename Sensor::Reading& reading) {
    auto& [items, count] = std::get<Readings<Sensor>>(readings_);
    if (count == kMaxReadingsPerTick) {
      if (!(reading.time > items[0].time)) return;
      std::copy(items.begin() + 1, items.end(), items.begin());
      --count;
    }
    int place = count++;
    for (; place > 0 && !(items[place - 1].time <= reading.time); --place) {
      items[place] = items[place - 1];
    }
    items[place] = reading;
  }

  template <class Sensor>
  const Readings<Sensor>& readings() const {
    return std::get<Readings<Sensor>>(readings_);
  }

  double time;  // s, on the caller's clock

 private:
  template <class... Sensors>
  using AllReadings = std::tuple<Readings<Sensors>...>;

  WithSensors<AllReadings> readings_;
};

template <class Sensor>
struct SensorStatus {
  // This tick's newest reading that passed the validator.
  std::optional<typename Sensor::Reading> valid;
  // Whether a reading was accepted in this tick. Once the filter runs, it must also have been
  // fused.
  bool accepted = false;
  double accepted_at = 0;  // s on the kernel's clock, when that last happened
  // Whether the flight has this sensor: whether any reading has ever come, good or bad. The first
  // sets accepted_at too.
  bool present = false;
  double refused_for = 0;  // s for which the filter has refused valid readings, since it fused one
  double valid_at = 0;     // when the last valid one came
};

class Estimator {
 public:
  using Estimate = WithSensors<History>::Estimate;

  explicit Estimator(const Model& model);

  // Takes one tick's readings. Until start() they are only validated.
  void update(const Observation& observation, const ValidationContext& context);
  // Starts the filter from a hover at these readings.
  void start(double time, const Pose& pose, const JointReading& joints);
  // Notes what left the guard in this tick.
  void record(const ArmCommand& command, const Setpoint& setpoint) {
    history_.record(command, setpoint);
  }

  bool started() const { return started_; }
  const Estimate& present() const { return history_.present(); }
  const State& state() const { return present().filter.state(); }
  // The state one period from now, when this tick's command will start to act.
  State predicted(const Setpoint& setpoint) const { return history_.predicted(setpoint); }

  template <class Sensor>
  const SensorStatus<Sensor>& status() const {
    return std::get<Channel<Sensor>>(channels_).status;
  }

 private:
  template <class Sensor>
  struct Channel {
    explicit Channel(const Robot& robot) : validator(robot) {}
    typename Sensor::Validator validator;
    SensorStatus<Sensor> status;
  };

  template <class... Sensors>
  using Channels = std::tuple<Channel<Sensors>...>;
  template <class... Sensors>
  struct ChannelMaker {
    static Channels<Sensors...> make(const Robot& robot) { return {Channel<Sensors>(robot)...}; }
  };

  template <class Sensor>
  void validate(Channel<Sensor>& channel, const Observation& observation,
                const ValidationContext& context);
  template <class Sensor>
  void update_status(Channel<Sensor>& channel, double now);

  const Model& model_;
  WithSensors<Channels> channels_;
  WithSensors<History> history_;
  bool started_ = false;
};

}  // namespace aeroctl
