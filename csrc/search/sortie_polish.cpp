// Anneals a sortie's corners in passes from its start to its end. The map holds what the legs
// behind have left and what the legs ahead would save, so a change is priced by looking at its own
// legs.
#include "search/sortie.hpp"

namespace aeroctl::search {
namespace {

constexpr int kTries = 12;           // at each corner in a pass
constexpr double kFirstHeat = 0.02;  // of what an average swath's length saves
constexpr double kWorkALeg = 200;

class Polisher {
 public:
  Polisher(Scene& scene, Random& random)
      : scene_(scene), random_(random), later_(std::vector<float>(scene.lattice.size())) {}

  double work() const { return work_; }

  Points pass(const Points& old, double heat) {
    const std::vector<Progress> progress = scene_.assess(old);
    const Progress& whole = progress.back();
    const double rate = whole.found / (whole.time + 1), horizon = scene_.limits.horizon;
    const double time_cost = cost_of_time(old, progress);
    const std::vector<size_t> marks = note_later_legs(old, progress);
    const size_t mark = scene_.left.mark();
    spare_waypoints_ = scene_.limits.waypoints - whole.waypoints;
    const double scarcity = std::max(1 - 20.0 * spare_waypoints_ / scene_.limits.waypoints, 0.0);

    done_ = {old[0]};
    time_ = 0;
    window_.clear();
    for (size_t end = 0; end + 1 < old.size() || !window_.empty();) {
      while (window_.size() < 3 && end + 1 < old.size()) window_.push_back(old[++end]);
      later_.undo_to(marks[end]);
      after_ = old[std::min(end + 1, old.size() - 1)];
      // A later find is priced as of when the pass began.
      delay_ = time_ + duration(window_) - progress[end].time;
      second_cost_ = whole.found - progress[end].found + time_cost;
      const double worth = rate * std::max(horizon - time_, 0.05 * horizon);
      waypoint_cost_ = worth * (kWaypointCost + scarcity * scene_.craft.turn_time / 3);
      improve_window(heat * worth * scene_.craft.swath / scene_.craft.speed);
      advance();
    }
    scene_.left.undo_to(mark);
    return done_;
  }

 private:
  // When the battery is used up, a second more anywhere is a second less at the end of the search.
  double cost_of_time(const Points& corners, const std::vector<Progress>& progress) const {
    const Progress& whole = progress.back();
    const double spare =
        (scene_.limits.seconds - whole.time) * scene_.craft.speed / scene_.craft.swath;
    if (spare > 2) return Scene::idle_cost(whole);
    size_t first = corners.size() - 1;
    while (first > 0 && progress[first].time > 0.85 * whole.time) --first;
    const double last_rate =
        (whole.saved - progress[first].saved) / (whole.time - progress[first].time + 1);
    return std::max(last_rate * std::clamp(1.5 - spare, 0.0, 1.5) * 0.7, Scene::idle_cost(whole));
  }

  // Returns, for each corner, the mark at which `later_` holds just the legs after it.
  std::vector<size_t> note_later_legs(const Points& corners,
                                      const std::vector<Progress>& progress) {
    std::vector<size_t> marks(corners.size());
    const double detection = scene_.craft.detection;
    for (size_t k = corners.size() - 1; k > 0; --k) {
      marks[k] = later_.mark();
      const Point a = corners[k - 1], b = corners[k];
      const double length = std::max(norm(b - a), 1e-9), seconds = scene_.leg(a, b).seconds;
      const double worth = scene_.limits.horizon - progress[k].time + seconds;
      scene_.lattice.sweep(a, b, scene_.craft.swath / 2, false, [&](int cell, double distance) {
        const double saved = detection * (worth - seconds * distance / length);
        later_.set(cell, static_cast<float>(saved + (1 - detection) * later_[cell]));
        work_ += 4;  // with the two assessments and the final flight of each pass
      });
    }
    return marks;
  }

  // Calls visit(a, b, start time, leg) for each leg of a window, and returns when the last ends.
  template <class Visit>
  double for_legs(const Points& window, Visit&& visit) {
    Point at = done_.back(), heading = done_.size() > 1 ? at - done_[done_.size() - 2] : Point{};
    double time = time_;
    for (const Point corner : window) {
      const Leg leg = scene_.leg(at, corner);
      time += scene_.craft.turn(heading, corner - at);
      visit(at, corner, time, leg);
      time += leg.seconds;
      heading = corner - at;
      at = corner;
    }
    return time;
  }

  double duration(const Points& window) {
    return for_legs(window, [](Point, Point, double, const Leg&) {}) - time_;
  }

  double value(const Points& window, int& waypoints) {
    const size_t mark = scene_.left.mark();
    const double horizon = scene_.limits.horizon, shift = delay_ * scene_.craft.detection;
    double saved = 0;
    Point heading;
    waypoints = 0;
    const double end = for_legs(window, [&](Point a, Point b, double start, const Leg& leg) {
      scene_.look(a, b, start, leg, start == 0, [&](int cell, double probability, double time) {
        saved += probability * (horizon - time - (later_[cell] > 0 ? later_[cell] - shift : 0));
      });
      waypoints += leg.waypoints;
      heading = b - a;
    });
    work_ += scene_.left.mark() - mark + kWorkALeg * window.size();
    scene_.left.undo_to(mark);
    const double seconds = end + scene_.craft.turn(heading, after_ - window.back()) - time_;
    return saved - second_cost_ * seconds - waypoint_cost_ * waypoints;
  }

  void improve_window(double temperature) {
    int waypoints = 0, tried_waypoints = 0;
    double current = value(window_, waypoints);
    for (int attempt = 0; attempt < kTries; ++attempt) {
      tried_ = window_;
      if (!change(tried_) || !is_flyable(tried_)) continue;
      const double tried = value(tried_, tried_waypoints);
      const int added = tried_waypoints - waypoints;
      if (added > std::max(spare_waypoints_, 0) || !random_.accepts(tried - current, temperature))
        continue;
      window_.swap(tried_);
      spare_waypoints_ -= added;
      waypoints = tried_waypoints;
      current = tried;
    }
  }

  // The window's last corner stays where it is.
  bool change(Points& window) {
    const Point start = done_.back();
    const double reach = scene_.craft.swath * std::exp2(1 - 5 * random_.unit());
    const Point nudge = reach * Point{random_.around_zero(), random_.around_zero()};
    const int kind = random_.below(16);
    if (kind < 2) {
      if (window.size() > 3) return false;
      window.insert(window.begin(), start + random_.unit() * (window[0] - start) + nudge);
      return true;
    }
    if (window.size() < 2) return false;
    if (kind < 3) return window.erase(window.begin()), true;
    if (kind < 7) return window[0] = window[0] + nudge, true;
    const Point in = window[0] - start, between = window[1] - window[0];
    const double slide = 2 * reach * random_.around_zero();
    if (kind < 9)
      return window[0] =
                 window[0] + slide / norm(kind == 7 ? in : between) * (kind == 7 ? in : between),
             true;
    if (window.size() < 3) return false;
    const Point out = window[2] - window[1];
    if (kind < 11) {
      window[1] = 0.5 * (window[0] + window[1]) + nudge;
      window.erase(window.begin());
    } else if (kind < 13) {
      window[0] = window[0] + nudge;
      window[1] = window[1] + nudge;
    } else {
      // Moves the middle leg and leaves the lines of the other two as they are, as in a U-turn.
      window[0] = window[0] + slide / norm(in) * in;
      window[1] = window[1] + (dot(in, out) < 0 ? -slide : slide) / norm(out) * out;
    }
    return true;
  }

  bool is_flyable(const Points& window) const {
    // Many small turns cost less than one large one, but not when crowded into a tight arc.
    const Craft& craft = scene_.craft;
    const double shortest =
        std::max(std::min(craft.speed * craft.turn_time, 0.75 * craft.swath), 1.0);
    Point at = done_.back();
    for (const Point corner : window) {
      if (!(norm(corner - at) > shortest) || !scene_.airspace.is_clear(at, corner)) return false;
      at = corner;
    }
    return true;
  }

  void advance() {
    time_ = for_legs({window_[0]}, [&](Point a, Point b, double start, const Leg& leg) {
      scene_.look(a, b, start, leg, start == 0, [](int, double, double) {});
    });
    done_.push_back(window_[0]);
    window_.erase(window_.begin());
  }

  Scene& scene_;
  Random& random_;
  Sketch
      later_;  // for each cell, the time that the legs after the window save on what is left there
  Points done_, window_, tried_;
  Point after_;
  double time_ = 0, delay_ = 0, second_cost_ = 0, waypoint_cost_ = 0, work_ = 0;
  int spare_waypoints_ = 0;
};

}  // namespace

Sortie polish_sortie(Scene& scene, const Sortie& first, double work, Random& random,
                     const Timer& deadline) {
  Polisher polisher(scene, random);
  Sortie best = first, current = first;
  for (double progress = 0; progress < 1 && current.saved > 0;
       progress = deadline.progress(polisher.work() / work)) {
    current = scene.close(polisher.pass(current.corners, kFirstHeat * std::pow(1 - progress, 2)));
    if (current.saved > best.saved) best = current;
  }
  return best;
}

}  // namespace aeroctl::search
