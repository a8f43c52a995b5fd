// What an anytime search spends: random numbers, work and time.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>

namespace aeroctl::search {

// SplitMix64's output function.
inline uint64_t scramble(uint64_t bits) {
  bits += 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

// The standard library's distributions differ between its makers, and a seed must not.
class Random {
 public:
  explicit Random(uint64_t seed) : count_(scramble(seed)) {}
  int below(int limit) { return static_cast<int>((next() >> 32) * limit >> 32); }
  double unit() { return static_cast<double>(next() >> 11) * 0x1p-53; }
  double around_zero() { return unit() - unit(); }

  // Annealing's test. Nearly every loss is hopeless, and is spared the logarithm.
  bool accepts(double gain, double temperature) {
    return gain >= 0 || (gain > -12 * temperature && gain > temperature * std::log(unit()));
  }

 private:
  uint64_t next() { return scramble(count_++); }
  uint64_t count_;
};

// A search does a fixed amount of work, so that it repeats exactly. The clock only hurries a
// computer that is too slow to finish that work in time.
class Timer {
 public:
  explicit Timer(double seconds) : seconds_(seconds), start_(Clock::now()) {}

  double left() const {
    return seconds_ - std::chrono::duration<double>(Clock::now() - start_).count();
  }
  bool passed() const { return left() <= 0; }
  Timer share(double part) const { return Timer(part * left()); }

  // How far on a search is that has done this share of its work.
  double progress(double work) const {
    return passed() ? 1 : std::max(work, 1 - 2 * left() / seconds_);
  }

 private:
  using Clock = std::chrono::steady_clock;
  double seconds_;
  Clock::time_point start_;
};

}  // namespace aeroctl::search
