// Beam search in free flight. Every step takes about the same time, so a turn shortens it, and it
// is scored on a coarser copy of the map.
#include <array>

#include "search/outlook.hpp"
#include "search/route_beam.hpp"
#include "search/sortie.hpp"

namespace aeroctl::search {
namespace {

constexpr int kHeadings = 32;
constexpr int kTurns[] = {0, 1, -1, 2, -2, 4, -4, 6, -6, 8, -8, 12, -12};
constexpr double kCellsASwath = 4;

class FlownTerrain {
 public:
  struct Step {
    Point from, to;
    float time, found, waypoints;
    int heading;  // none at the start
  };

  FlownTerrain(Scene& scene, const BeamSettings& settings)
      : scene_(scene),
        craft_(scene.craft),
        limits_(scene.limits),
        pull_(settings.pull),
        duration_(std::max(craft_.swath / craft_.speed, craft_.turn_time) + craft_.turn_time),
        lattice_(coarsened(scene.lattice)),
        density_(lattice_.size()),
        passes_(lattice_.size()),
        outlook_(lattice_.columns * lattice_.cell / craft_.swath,
                 lattice_.rows * lattice_.cell / craft_.swath, swaths(limits_.seconds), true) {
    const Lattice& fine = scene.lattice;
    const int factor = static_cast<int>(std::lround(lattice_.cell / fine.cell));
    for (int row = 0; row < fine.rows; ++row) {
      float* sums = &density_[row / factor * lattice_.columns];
      const float* cells = &scene.left.values()[row * fine.columns];
      for (int column = 0; column < fine.columns; ++sums) {
        for (const int end = std::min(column + factor, fine.columns); column < end;)
          *sums += cells[column++];
      }
    }
    for (int cell = 0; cell < lattice_.size(); ++cell) {
      density_[cell] *= static_cast<float>(craft_.detection);
      outlook_.add(
          find(lattice_.centre(cell / lattice_.columns, cell % lattice_.columns), density_[cell]));
      density_[cell] /= static_cast<float>(lattice_.cell * lattice_.cell);
    }
    outlook_.wall_off([&](double x0, double y0, double x1, double y1) {
      return !scene.airspace.is_clear(lattice_.corner + craft_.swath * Point{x0, y0},
                                      lattice_.corner + craft_.swath * Point{x1, y1});
    });
    for (size_t passes = 0; passes < missed_.size(); ++passes) {
      missed_[passes] = static_cast<float>(std::pow(1 - craft_.detection, passes));
    }
    for (int k = 0; k < kHeadings; ++k) {
      const double angle = settings.heading + 2 * M_PI * k / kHeadings;
      compass_[k] = {std::cos(angle), std::sin(angle)};
    }
  }

  double duration() const { return duration_; }

  void enter(const Step& step) {
    sweep(step.from, step.to, [&](int cell, double) { ++passes_[cell]; });
  }
  void leave(const Step& step) {
    sweep(step.from, step.to, [&](int cell, double) { --passes_[cell]; });
  }

  template <class Offer>
  void expand(const Step& last, int, Offer&& offer) {
    if (last.heading >= 0) {
      for (const int turn : kTurns)
        try_heading(last, (last.heading + turn + kHeadings) % kHeadings, offer);
    } else {
      for (int heading = 0; heading < kHeadings; ++heading) try_heading(last, heading, offer);
    }
  }

  void review(const std::vector<Step>& route, int) {
    std::vector<Outlook::Find> taken;
    for (const Step& step : route) taken.push_back(find(0.5 * (step.from + step.to), step.found));
    outlook_.update(taken, swaths(std::max(limits_.seconds - route.back().time, duration_)));
  }

 private:
  Lattice coarsened(const Lattice& fine) const {
    const int factor =
        std::max(static_cast<int>(craft_.swath / kCellsASwath / fine.cell + 0.01), 1);
    return {fine.corner, fine.cell * factor, (fine.columns + factor - 1) / factor,
            (fine.rows + factor - 1) / factor};
  }
  double swaths(double seconds) const { return seconds * craft_.speed / craft_.swath; }
  Outlook::Find find(Point at, double probability) const {
    const Point place = 1 / craft_.swath * (at - lattice_.corner);
    return {place.x, place.y, probability};
  }
  template <class Visit>
  void sweep(Point a, Point b, Visit&& visit) const {
    lattice_.sweep(a, b, craft_.swath / 2, false, visit);
  }

  template <class Offer>
  void try_heading(const Step& last, int heading, Offer& offer) {
    const double turn =
        last.heading < 0 ? 0 : craft_.turn(compass_[last.heading], compass_[heading]);
    const double length = (duration_ - turn) * craft_.speed;
    const Point to = last.to + length * compass_[heading];
    const double height = scene_.relief.at(to);
    const double time =
        last.time + turn + craft_.straight(length, height - scene_.relief.at(last.to));
    const double way_home = craft_.straight(norm(to), scene_.relief.at({}) - height);
    if (time + way_home > limits_.seconds || !scene_.airspace.is_clear(last.to, to)) return;

    // The mean times the true area: the count of cells would favour headings that catch more.
    double sum = 0;
    int count = 0;
    sweep(last.to, to,
          [&](int cell, double) { sum += density_[cell] * missed_[passes_[cell]], ++count; });
    const double whole_count = length * craft_.swath / (lattice_.cell * lattice_.cell);
    const double found = sum / std::max<double>(count, 0.75 * whole_count) * length * craft_.swath;

    // Waypoints grow dear as a route gets ahead of its allowance.
    const int added = (heading != last.heading) + (scene_.relief.is_flat() ? 0 : bends(last, to));
    const double allowance = limits_.waypoints * (0.05 + 0.85 * time / limits_.seconds);
    const double scarcity =
        std::clamp(20 * (last.waypoints - allowance) / limits_.waypoints + 1, 0.0, 4.0);
    const double fee = added * (kWaypointCost + scarcity * scarcity * duration_ / 8);

    const Outlook::Find place = find(to, 0);
    const double rate = outlook_.rate(place.x, place.y), left = limits_.seconds - time;
    const double worth = limits_.horizon - time + duration_ / 2;
    const auto square = [](double x) { return static_cast<uint64_t>(x + 1e6); };
    const uint64_t where = square(place.x) << 32 | square(place.y) << 3 | heading * 8 / kHeadings;
    offer(Step{last.to, to, static_cast<float>(time), static_cast<float>(found),
               last.waypoints + added, heading},
          (found - rate * swaths(fee)) * worth,
          pull_ * rate * swaths(left) * (limits_.horizon - time - left / 2), where, 0);
  }

  // The waypoints that the ground adds to a step: those within it, and one where it joins the last.
  int bends(const Step& last, Point to) {
    return std::max(scene_.leg(last.from, to).waypoints - scene_.leg(last.from, last.to).waypoints,
                    0);
  }

  Scene& scene_;
  const Craft& craft_;
  const Limits& limits_;
  double pull_, duration_;
  Lattice lattice_;
  std::vector<float> density_;  // found on a first pass, a square metre
  std::vector<uint8_t> passes_;
  std::array<float, 256> missed_;
  std::array<Point, kHeadings> compass_;
  Outlook outlook_;
};

}  // namespace

Sortie beam_sortie(Scene& scene, const Points& start, const BeamSettings& settings,
                   const Timer& deadline) {
  const size_t mark = scene.left.mark();
  const Progress begun = scene.fly(start).back();
  FlownTerrain terrain(scene, settings);
  scene.left.undo_to(mark);

  const FlownTerrain::Step first{start.back(),
                                 start.back(),
                                 static_cast<float>(begun.time),
                                 0,
                                 static_cast<float>(begun.waypoints),
                                 -1};
  const int depths = static_cast<int>((scene.limits.seconds - begun.time) / terrain.duration());
  const auto steps = RouteBeam(terrain, settings.width, 1).run(first, depths, deadline);
  Points route = start;
  for (size_t k = 1; k < steps.size(); ++k) {
    if (steps[k].heading == steps[k - 1].heading) route.pop_back();
    route.push_back(steps[k].to);
  }
  return scene.close(route);
}

}  // namespace aeroctl::search
