// Fuses readings in time order, however late they arrive.
//
// The history keeps the recent ticks: what was commanded in each, the readings that were true
// nearest to it, and the estimate after those readings. A late reading goes into its own tick, and
// the filter runs forward again from there. Within a tick, sensors are fused in the order listed.
#pragma once

#include <tuple>
#include <type_traits>
#include <vector>

#include "estimation/filter.hpp"

namespace aeroctl {

template <class... Sensors>
class History {
 public:
  static_assert((Sensors::kStates + ...) <= kMaxSensorStates,
                "raise kMaxStates by a multiple of 6 to make room for the new sensor's states");

  struct Estimate {
    Estimate() {}  // leaves the covariance's memory untouched

    Filter filter;
    std::tuple<typename Sensors::Statistics...> all_statistics;

    template <class Sensor>
    const typename Sensor::Statistics& statistics() const {
      return std::get<typename Sensor::Statistics>(all_statistics);
    }
    // The estimates of this sensor's delays and biases.
    template <class Sensor>
    const double* own() const {
      return filter.sensor_estimates() + first_state<Sensor>();
    }
  };

  // Allocates all the memory that it will use.
  explicit History(const Model& model) : model_(model), estimates_(kTicks) {
    for (Estimate& estimate : estimates_) spare_.push_back(&estimate);
    tick(0).estimate = take_spare();
  }
  History(const History&) = delete;

  // Makes the first tick, in which the arm is taken to be holding still. Call it once.
  void start(double time, const State& state) {
    (std::copy_n(Sensors::states(model_).begin(), Sensors::kStates,
                 sensor_states_.begin() + first_state<Sensors>()),
     ...);
    tick(0).time = time;
    tick(0).estimate->filter = Filter(model_, state, sensor_states_);
    first_command_ = model_.command_for(state.servo_torque, state);
    record(first_command_, {state.position, Vec3::Zero(), heading_of(state.attitude)});
  }

  // Corrects the first tick by a reading, as if that were true then.
  template <class Sensor>
  void fuse_at_start(const typename Sensor::Reading& reading) {
    fuse_reading<Sensor>(*tick(0).estimate, reading, 0);
  }

  // Every later tick is a call of begin_tick(), of add() for each new reading, and of fuse().
  void begin_tick(double time) {
    tick(++newest_).time = time;
    tick(newest_).estimate = take_spare();
  }

  // Give each sensor's readings oldest first. One that is out of turn, or older than the sensor's
  // kMaxAge, goes into the earliest tick that is still open to that sensor.
  template <class Sensor>
  void add(const Stamped<typename Sensor::Reading>& stamped) {
    auto& buffer = std::get<Buffer<Sensor>>(buffers_);
    const Estimate& known = *tick(std::min(buffer.open_tick, newest_ - 1)).estimate;
    const double true_at = stamped.time - Sensor::stamp_error(known.template own<Sensor>());
    close_old_ticks(buffer);
    long& index = buffer.open_tick;
    while (index < newest_ && tick(index + 1).time - true_at < true_at - tick(index).time) ++index;
    const double lead = stamped.time - tick(index).time;
    if (buffer.end > buffer.first_new && buffer[buffer.end - 1].tick == index) {
      auto& entry = buffer[buffer.end - 1];
      entry.lead +=
          (lead - entry.lead) * Sensor::merge(entry.reading, entry.count++, stamped.reading);
    } else {
      buffer[buffer.end++] = {index, lead, stamped.reading};
    }
  }

  void fuse() {
    long index = newest_;
    for_each_buffer([&](auto& buffer) {
      buffer.accepted = false;
      if (buffer.first_new < buffer.end) index = std::min(index, buffer[buffer.first_new].tick);
    });
    // Usually the oldest tick that changed need not be redone. The very first cannot be.
    if (index < newest_ && (index == 0 || new_readings_come_last(index))) {
      for_each_buffer([&](auto& buffer) { fuse_readings(buffer, index, buffer.first_new); });
      ++index;
    }
    for (; index <= newest_; ++index) {
      predict(index);
      for_each_buffer([&](auto& buffer) { fuse_readings(buffer, index, 0); });
    }
    long oldest_open = newest_;
    for_each_buffer([&](auto& buffer) {
      buffer.first_new = buffer.end;
      close_old_ticks(buffer);
      oldest_open = std::min(oldest_open, buffer.open_tick);
    });
    // Redoing a tick starts from the estimate before it. Older estimates are no longer needed.
    while (oldest_estimate_ < oldest_open - 1) spare_.push_back(tick(oldest_estimate_++).estimate);
  }

  // Whether the last fuse() found a new reading of this sensor plausible.
  template <class Sensor>
  bool accepted() const {
    return std::get<Buffer<Sensor>>(buffers_).accepted;
  }

  // Notes what was sent in the newest tick.
  void record(const ArmCommand& command, const Setpoint& setpoint) {
    tick(newest_).command = command;
    tick(newest_).setpoint = setpoint;
  }

  const Estimate& present() const { return *tick(newest_).estimate; }

  // The state one period and the servos' delay from now, when the newest tick's command will start
  // to act.
  State predicted(const Setpoint& setpoint) const {
    const double period = model_.robot().period;
    State state = present().filter.state();
    ArmCommand command = command_over(tick(newest_).time, period, newest_ - 1);
    model_.advance(state, model_.dynamics(state), command, setpoint, period);
    if (const double delay = model_.servo().delay(); delay > 0) {
      command.earlier_angles.reset();
      model_.advance(state, model_.dynamics(state), command, setpoint, delay);
    }
    return state;
  }

 private:
  static constexpr long kTicks = 128;
  // The oldest ticks take no readings, because a prediction looks back at earlier commands.
  static constexpr long kOpenTicks = kTicks - 8;

  struct Tick {
    double time = 0;
    ArmCommand command;
    Setpoint setpoint;
    Estimate* estimate = nullptr;  // valid from oldest_estimate_ on
  };

  // A ring of one sensor's readings, oldest first. Readings and ticks are numbered from the start.
  template <class Sensor>
  struct Buffer {
    static constexpr long kCapacity =
        2 * kTicks;  // an entry for each tick, and one for each arrival
    struct Entry {
      long tick;
      double lead;  // s from the tick's time to the reading's stamp
      typename Sensor::Reading reading;
      int count = 1;  // of the readings that were merged into it
    };

    Entry& operator[](long number) { return entries[number % kCapacity]; }
    // The number of the first reading in this tick or a later one.
    long first_from(long tick) {
      long number = end;
      while (number > std::max(0L, end - kCapacity) && (*this)[number - 1].tick >= tick) --number;
      return number;
    }

    std::vector<Entry> entries = std::vector<Entry>(kCapacity);
    long first_new = 0;  // the first reading that has never been fused
    long end = 0;
    long open_tick = 0;  // the earliest tick that the next reading may go into
    bool accepted = false;
  };

  template <class Sensor>
  static constexpr int first_state() {
    bool reached = false;
    int first = 0;
    ((reached |= std::is_same_v<Sensor, Sensors>, first += reached ? 0 : Sensors::kStates), ...);
    return first;
  }

  Tick& tick(long index) { return ticks_[index % kTicks]; }
  const Tick& tick(long index) const { return ticks_[index % kTicks]; }

  Estimate* take_spare() {
    Estimate* estimate = spare_.back();
    spare_.pop_back();
    return estimate;
  }

  template <class Action>
  void for_each_buffer(Action&& action) {
    (action(std::get<Buffer<Sensors>>(buffers_)), ...);
  }

  template <class Sensor>
  void close_old_ticks(Buffer<Sensor>& buffer) const {
    const double oldest_time = tick(newest_).time - Sensor::kMaxAge;
    long& index = buffer.open_tick;
    while (newest_ - index > kOpenTicks || tick(index).time < oldest_time) ++index;
  }

  // Whether this tick's new readings all follow its old ones in the order of fusion.
  bool new_readings_come_last(long index) {
    bool seen_new = false, last = true;
    for_each_buffer([&](auto& buffer) {
      const long end = buffer.first_from(index + 1);
      for (long number = buffer.first_from(index); number < end; ++number) {
        if (number >= buffer.first_new) {
          seen_new = true;
        } else if (seen_new) {
          last = false;
        }
      }
    });
    return last;
  }

  template <class Sensor>
  static bool fuse_reading(Estimate& estimate, const typename Sensor::Reading& reading,
                           double lead) {
    Filter::Update update(estimate.filter, first_state<Sensor>(), Sensor::kStates);
    return Sensor::fuse(reading, lead,
                        std::get<typename Sensor::Statistics>(estimate.all_statistics), update);
  }

  // Fuses this tick's readings of one sensor, leaving out those numbered below `first`.
  template <class Sensor>
  void fuse_readings(Buffer<Sensor>& buffer, long index, long first) {
    for (long number = std::max(first, buffer.first_from(index));
         number < buffer.end && buffer[number].tick == index; ++number) {
      const bool fused =
          fuse_reading<Sensor>(*tick(index).estimate, buffer[number].reading, buffer[number].lead);
      buffer.accepted |= fused && number >= buffer.first_new;
    }
  }

  // Sets this tick's estimate to the prediction from the tick before, in steps of about a period.
  void predict(long index) {
    const Tick& before = tick(index - 1);
    Tick& after = tick(index);
    *after.estimate = *before.estimate;
    const double gap = after.time - before.time;
    const long steps = std::max(1L, std::lround(gap / model_.robot().period));
    const double dt = gap / steps;
    for (long step = 0; step < steps; ++step) {
      const ArmCommand command = command_over(before.time + step * dt, dt, index - 1);
      after.estimate->filter.predict(command, before.setpoint, dt);
    }
  }

  // The command for a step of `dt` seconds from `start`, with the goals of the step before.
  ArmCommand command_over(double start, double dt, long latest) const {
    ArmCommand command = command_acting(start + dt / 2, latest);
    if (command.angles) command.earlier_angles = command_acting(start - dt / 2, latest).angles;
    return command;
  }

  // A command starts to act one period after its tick. Ticks after `latest` are not considered.
  const ArmCommand& command_acting(double time, long latest) const {
    const long oldest = std::max(0L, newest_ - kTicks + 1);
    for (long index = latest; index >= oldest; --index) {
      if (tick(index).time + model_.robot().period <= time) return tick(index).command;
    }
    return oldest == 0 ? first_command_ : tick(oldest).command;
  }

  const Model& model_;
  Filter::SensorStates sensor_states_;
  // Estimates are large, and usually only a few are needed. The one that was freed last is reused
  // first, so that those few stay in the processor's cache.
  std::vector<Estimate> estimates_;
  std::vector<Estimate*> spare_;
  std::array<Tick, kTicks> ticks_;  // a ring
  long oldest_estimate_ = 0;
  long newest_ = 0;
  std::tuple<Buffer<Sensors>...> buffers_;
  ArmCommand first_command_;  // what acted before the first tick
};

}  // namespace aeroctl
