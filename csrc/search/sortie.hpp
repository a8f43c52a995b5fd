// The flown model: straight legs between corners, from the launch point and back to it. The camera
// sees a disc; turns and climbs take time. Times are in seconds from the end of the take-off.
#pragma once

#include "search/airspace.hpp"
#include "search/effort.hpp"
#include "search/relief.hpp"

namespace aeroctl::search {

constexpr double kWaypointCost = 0.1;  // s that a waypoint must gain, while there are plenty

struct Craft {
  double speed, climb_rate, descent_rate;
  double turn_time;   // lost in a right angle
  bool cosine_turns;  // whether the loss goes as min(1, 1 - cos angle), and not as the angle
  double swath, detection;

  double turn(Point before, Point after) const {
    const double lengths = std::sqrt(dot(before, before) * dot(after, after));
    const double cosine = lengths > 0 ? std::clamp(dot(before, after) / lengths, -1.0, 1.0) : 1;
    return turn_time * (cosine_turns ? std::min(1.0, 1 - cosine) : std::acos(cosine) / M_PI_2);
  }
  double straight(double length, double rise) const {
    return std::max({length / speed, rise / climb_rate, -rise / descent_rate});
  }
};

struct Limits {
  double seconds;
  double horizon;  // a find saves the time until then; past `seconds` if more sorties follow
  int waypoints;
};

struct Leg {
  double seconds = 0;
  int waypoints = 0;
};

// Summed from the start to a corner.
struct Progress {
  double time = 0, found = 0, saved = 0;
  int waypoints = 0;
};

struct Sortie {
  Points corners;  // the first and the last are the origin
  double saved = 0;
};

class Scene {
 public:
  Scene(const Lattice& lattice, std::vector<float> probability, const Craft& craft,
        Airspace airspace, Relief relief)
      : lattice(lattice),
        craft(craft),
        airspace(std::move(airspace)),
        relief(std::move(relief)),
        left(std::move(probability)) {}

  Leg leg(Point a, Point b);

  // Flies a leg that begins at `time`, takes what it finds from `left`, and calls
  // found(cell, probability, time) for each cell.
  template <class Found>
  void look(Point a, Point b, double time, const Leg& leg, bool first, Found&& found) {
    const double pace = leg.seconds / std::max(norm(b - a), 1e-9);
    lattice.sweep(a, b, craft.swath / 2, first, [&](int cell, double distance) {
      const double taken = left[cell] * craft.detection;
      left.set(cell, static_cast<float>(left[cell] - taken));
      found(cell, taken, time + distance * pace);
    });
  }

  // The one objective: at each corner, the sum of probability found times the time left until the
  // horizon. It changes `left`. `curve` gets what was found in each second.
  std::vector<Progress> fly(const Points& corners, std::vector<double>* curve = nullptr);

  // The same, with `left` as it was.
  std::vector<Progress> assess(const Points& corners);

  // As much of a route from the origin as is worth flying and leaves a way home, with that way.
  Sortie close(const Points& route);

  // The cost of a second that finds nothing: a fiftieth of what an average one saves.
  static double idle_cost(const Progress& whole) { return 0.02 * whole.saved / (whole.time + 1); }

  const Lattice lattice;
  const Craft craft;
  const Airspace airspace;
  Relief relief;
  Sketch left;
  Limits limits{};

 private:
  bool returns_in_time(Points& route, Progress at);
};

struct BeamSettings {
  int width;
  double pull;     // weighs distant probability against what is at hand
  double heading;  // rad; the headings flown are this and steps of the compass from it
};

// Goes on from the end of `start` for as long as the battery lasts.
Sortie beam_sortie(Scene& scene, const Points& start, const BeamSettings& settings,
                   const Timer& deadline);

// Moves, adds and removes corners. `work` counts cells looked at.
Sortie polish_sortie(Scene& scene, const Sortie& first, double work, Random& random,
                     const Timer& deadline);

// Never worse than any of the `known` sorties.
Sortie plan_sortie(Scene& scene, const std::vector<Sortie>& known, double seconds, uint64_t seed,
                   const Timer& deadline);

}  // namespace aeroctl::search
