// How the flown planner spends its time: on beams that differ in pull and heading, then on a
// contest of polishing between those and the patterns.
#include "search/contest.hpp"
#include "search/sortie.hpp"

namespace aeroctl::search {

// Work a second, at about two thirds of what one core of a desktop computer does.
constexpr double kBeamNodes = 8e4, kCellsLookedAt = 9e7;
constexpr double kBeamShare = 0.35;

Sortie plan_sortie(Scene& scene, const std::vector<Sortie>& known, double seconds, uint64_t seed,
                   const Timer& deadline) {
  Random random(seed);
  const Craft& craft = scene.craft;
  const double depths = scene.limits.seconds / (craft.swath / craft.speed + craft.turn_time) + 1;
  const double nodes = kBeamNodes * seconds * kBeamShare;
  const int beams = static_cast<int>(std::clamp(nodes / depths / 250, 1.0, 16.0));
  const int width = static_cast<int>(std::clamp(nodes / depths / beams, 1.0, 2e6 / depths));
  const Timer for_beams = deadline.share(0.6);

  std::vector<Sortie> entries = known;
  for (int k = 0; k < beams && (k == 0 || !for_beams.passed()); ++k) {
    const double pull = k == 0 ? 0.7 : 0.2 + 1.2 * random.unit();
    entries.push_back(beam_sortie(scene, {{}}, {width, pull, random.unit()}, for_beams));
  }
  const auto use_the_rest = [&](const Sortie& sortie, const Timer& limit) {
    const Points outward(sortie.corners.begin(), sortie.corners.end() - 1);
    if (scene.assess(sortie.corners).back().time > 0.97 * scene.limits.seconds) return sortie;
    const Sortie longer =
        beam_sortie(scene, outward, {std::max(width / 4, 1), 1, random.unit()}, limit);
    return longer.saved > sortie.saved ? longer : sortie;
  };
  return contest(entries, kCellsLookedAt * seconds * (1 - kBeamShare), deadline,
                 [&](const Sortie& sortie, double work, const Timer& limit) {
                   return polish_sortie(scene, use_the_rest(sortie, limit), work, random, limit);
                 });
}

}  // namespace aeroctl::search
