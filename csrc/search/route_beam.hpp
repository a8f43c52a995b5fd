// Beam search over routes, on any terrain that offers
//
//   using Step = ...;
//   void enter(const Step&), leave(const Step&);  // marks what a step sees, and takes that back
//   // Calls offer(Step, gain, outlook, place, mark) for each step that may follow.
//   void expand(const Step& last, int depth, Offer&& offer);
//   // Told of the best route so far, now and then, so that the outlook can forget what that took.
//   void review(const std::vector<Step>& route, int depth);
//
// No route holds a copy of the map. There is one, which follows the routes as they are visited in
// tree order, so a step costs the same on a map of any size.
#pragma once

#include <functional>
#include <vector>

#include "search/effort.hpp"

namespace aeroctl::search {

template <class Terrain>
class RouteBeam {
 public:
  using Step = typename Terrain::Step;

  // At most `per_place` routes may end in one place, which keeps the beam from crowding there.
  RouteBeam(Terrain& terrain, int width, int per_place)
      : terrain_(terrain), width_(width), per_place_(per_place) {}

  // The best route of up to `depths` steps after `first`. It narrows to one when time runs out.
  std::vector<Step> run(const Step& first, int depths, const Timer& deadline) {
    nodes_ = {{first, -1}};
    leaves_ = {{0, 0, 0, 0}};
    terrain_.enter(first);
    const int review_interval = std::max(depths / kReviews, 8);
    for (int depth = 0; depth < depths; ++depth) {
      if (depth % review_interval == 0) terrain_.review(route_to(best(&Leaf::rank).node), depth);
      offers_.clear();
      for (const Leaf& leaf : leaves_) {
        move_to(leaf.node);
        terrain_.expand(
            nodes_[leaf.node].step, depth,
            [&](const Step& step, double gain, double outlook, uint64_t place, uint64_t mark) {
              const double value = leaf.value + gain;
              offers_.push_back(
                  {step, {leaf.node, value, value + outlook, leaf.marks ^ mark}, place});
            });
      }
      if (offers_.empty()) break;
      const double hurry = deadline.progress(0) - static_cast<double>(depth) / depths;
      select(deadline.passed() ? 1 : hurry > 0 ? std::max(width_ / 8, 1) : width_);
    }
    for (int node = cursor_; node >= 0; node = nodes_[node].parent)
      terrain_.leave(nodes_[node].step);
    return route_to(best(&Leaf::value).node);
  }

 private:
  static constexpr int kReviews = 24;
  struct Node {
    Step step;
    int parent;
  };
  struct Leaf {
    int node;
    double value, rank;
    uint64_t marks;  // a hash of what it has seen
  };
  struct Offer {
    Step step;
    Leaf leaf;  // `node` is still the parent
    uint64_t place;
  };

  const Leaf& best(double Leaf::* score) const {
    return *std::max_element(leaves_.begin(), leaves_.end(),
                             [&](const Leaf& a, const Leaf& b) { return a.*score < b.*score; });
  }

  std::vector<Step> route_to(int node) const {
    std::vector<Step> route;
    for (; node >= 0; node = nodes_[node].parent) route.push_back(nodes_[node].step);
    return {route.rbegin(), route.rend()};
  }

  // A parent comes before its children, so the later of two nodes is never the common ancestor.
  void move_to(int target) {
    for (int node = target; node != cursor_;) {
      if (node > cursor_) {
        terrain_.enter(nodes_[node].step);
        node = nodes_[node].parent;
      } else {
        terrain_.leave(nodes_[cursor_].step);
        cursor_ = nodes_[cursor_].parent;
      }
    }
    cursor_ = target;
  }

  // Routes compete for a place's seats by their hash, so duplicates meet and nothing is sorted.
  void select(int width) {
    seats_.assign(4 * offers_.size(), -1);
    for (size_t k = 0; k < offers_.size(); ++k) {
      const Offer& offer = offers_[k];
      const uint64_t seat = (offer.leaf.marks >> 32) * per_place_ >> 32;
      int& holder = seats_[(scramble(offer.place * per_place_ + seat) >> 32) * seats_.size() >> 32];
      if (holder < 0 || offer.leaf.rank > offers_[holder].leaf.rank) holder = static_cast<int>(k);
    }
    seated_.assign(offers_.size(), false);
    ranks_.clear();
    for (const int holder : seats_) {
      if (holder < 0) continue;
      seated_[holder] = true;
      ranks_.push_back(offers_[holder].leaf.rank);
    }
    const auto last = ranks_.begin() + std::min<size_t>(width, ranks_.size()) - 1;
    std::nth_element(ranks_.begin(), last, ranks_.end(), std::greater<>());
    auto ties = std::count(ranks_.begin(), last + 1, *last);
    leaves_.clear();
    for (size_t k = 0; k < offers_.size(); ++k) {
      Leaf leaf = offers_[k].leaf;
      if (!seated_[k] || leaf.rank < *last || (leaf.rank == *last && ties-- <= 0)) continue;
      nodes_.push_back({offers_[k].step, leaf.node});
      leaf.node = static_cast<int>(nodes_.size()) - 1;
      leaves_.push_back(leaf);
    }
  }

  Terrain& terrain_;
  int width_, per_place_, cursor_ = 0;
  std::vector<Node> nodes_;
  std::vector<Leaf> leaves_;
  std::vector<Offer> offers_;
  std::vector<int> seats_;
  std::vector<char> seated_;
  std::vector<double> ranks_;
};

}  // namespace aeroctl::search
