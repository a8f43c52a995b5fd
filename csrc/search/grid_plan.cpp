// How the default grid planner spends its time: on a proof if one is in reach, else on several
// beams and a contest of annealing between them.
#include "search/contest.hpp"
#include "search/grid.hpp"

namespace aeroctl::search {
namespace {

// Work a second, at about two thirds of what one core of a desktop computer does.
constexpr double kBeamNodes = 1e7, kMoves = 1.2e7, kProofNodes = 2e6;
constexpr double kBeamShare = 0.3;
constexpr double kMaxBeamNodes = 2e7;  // 8 bytes each
constexpr int kProvableCells = 49, kProvableSteps = 16;

const Tour& best_of(const std::vector<Tour>& tours) {
  return *std::max_element(tours.begin(), tours.end(),
                           [](const Tour& a, const Tour& b) { return a.saved < b.saved; });
}

}  // namespace

GridPlan plan_grid(const Grid& grid, double seconds, uint64_t seed, bool improve,
                   const Timer& deadline) {
  std::vector<Tour> tours;
  Random random(seed);
  const auto count = std::count_if(grid.probability, grid.probability + grid.size(),
                                   [](double probability) { return probability > 0; });
  if (improve && (count <= kProvableCells || grid.steps <= kProvableSteps)) {
    Tour best = beam_tour(grid, 50, 0, 1, deadline);
    if (prove_tour(best, grid, kProofNodes * seconds / 2, deadline.share(0.75)))
      return {best, true};
    tours = {best};
    seconds /= 2;
  }

  // Which hills to take in which order is settled by the beam; annealing seldom changes that. So
  // short routes, which have time for it, get many beams that differ in how far they look.
  const int beams = static_cast<int>(std::clamp(seconds * 2000 / grid.steps, 2.0, 64.0));
  const double nodes = kBeamNodes * seconds * (improve ? kBeamShare : 1) / beams;
  const int width = static_cast<int>(std::max(std::min(nodes, kMaxBeamNodes) / grid.steps, 1.0));
  const Timer for_beams = deadline.share(improve ? 0.5 : 1);
  for (int k = 0; k < beams && (k == 0 || !for_beams.passed()); ++k) {
    const double pull = k == 0 ? 0.7 : 0.2 + 1.2 * random.unit();
    tours.push_back(
        beam_tour(grid, width, pull, 1 + random.below(std::max(width / 200, 1)), for_beams));
  }
  if (!improve) return {best_of(tours)};
  return {contest(tours, kMoves * seconds * (1 - kBeamShare), deadline,
                  [&](const Tour& tour, double work, const Timer& limit) {
                    return anneal_tour(grid, tour, work, random, limit);
                  })};
}

}  // namespace aeroctl::search
