// Integrating what no rule could remove. Peaks that a plane separates become cases, so that each gets a rule
// fitted to it alone.

#include "runtime/infer/plan/cases.h"

namespace bayes {
namespace {

using Places = std::vector<std::vector<Guess>>;

struct Cut {
  std::size_t unknown = 0;
  double at = 0;
  /// In spreads of the nearest peaks on each side.
  double gap = 0;
};

Cut widest_cut(const Problem& problem, const Places& peaks) {
  Cut best;
  for (std::size_t j = 0; j < peaks[0].size(); ++j) {
    std::vector<Guess> along;
    // Peaks in a scale are far apart as ratios.
    const Scale scale = problem.unknowns[j].scale();
    for (const auto& peak : peaks)
      along.push_back(
          {scale.to_axis(peak[j].low), scale.to_axis(peak[j].middle), scale.to_axis(peak[j].high)});
    std::sort(along.begin(), along.end(), [](const Guess& a, const Guess& b) { return a.middle < b.middle; });
    for (std::size_t i = 1; i < along.size(); ++i) {
      const double below = along[i - 1].high - along[i - 1].middle;
      const double above = along[i].middle - along[i].low;
      Cut cut{j, along[i - 1].middle + (along[i].middle - along[i - 1].middle) * below / (below + above),
              kInf};
      for (const Guess& peak : along)
        cut.gap = std::min(
            cut.gap, (cut.at - peak.middle) / ((peak.middle < cut.at ? peak.high : peak.low) - peak.middle));
      if (cut.gap > best.gap) best = {j, scale.from_axis(cut.at), cut.gap};
    }
  }
  return best;
}

constexpr double kLeastGap = 6;

bool are_separable(const Problem& problem, const Places& peaks) {
  if (peaks.size() == 1) return true;
  const Cut cut = widest_cut(problem, peaks);
  if (cut.gap < kLeastGap) return false;
  Places below;
  Places above;
  for (const auto& peak : peaks) (peak[cut.unknown].middle < cut.at ? below : above).push_back(peak);
  return are_separable(problem, below) && are_separable(problem, above);
}

void add_cases(Fit& fit, Problem problem, const Places& peaks, Accuracy accuracy,
               std::span<const Tuner> tuners) {
  if (peaks.size() == 1) {
    for (std::size_t j = 0; j < problem.unknowns.size(); ++j) problem.unknowns[j].guess = peaks[0][j];
    auto own = std::make_shared<Fit>();
    own->remaining = fit.remaining;
    own->core = std::make_shared<const Space>(std::move(problem), accuracy, tuners);
    if (own->log_mass(false).value > -kInf) fit.cases.push_back({own->log_mass(false), [](Scene&) {}, own});
    return;
  }
  const Cut cut = widest_cut(problem, peaks);
  const Expr& leaf = problem.unknowns[cut.unknown].leaf;
  for (const bool is_below : {true, false}) {
    Problem side = problem;
    side.conditions.push_back(is_below ? less(leaf, cut.at) : less_equal(cut.at, leaf));
    Places own;
    std::copy_if(peaks.begin(), peaks.end(), std::back_inserter(own),
                 [&](const auto& peak) { return (peak[cut.unknown].middle < cut.at) == is_below; });
    add_cases(fit, std::move(side), own, accuracy, tuners);
  }
}

}  // namespace

void integrate_core(Fit& fit, const Problem& problem, Accuracy accuracy, std::span<const Tuner> tuners) {
  Places separate;
  const auto takes_peaks = [&](const Places& peaks) {
    return are_separable(problem, peaks) && !(separate = peaks).empty();
  };
  const SpacePtr space = std::make_shared<const Space>(problem, accuracy, tuners, takes_peaks);
  if (!separate.empty()) return add_cases(fit, problem, separate, accuracy, tuners);
  fit.core = space;
  // A vague prior's bounds may prove too far from the posterior to measure it from.
  for (std::size_t j = 0; j < problem.unknowns.size(); ++j) {
    const Scale used = space->chart().scales[j].value_or(Scale{});
    const Scale better = scale_for(space->problem().unknowns[j].guess, used.lower, used.upper);
    if (better.lower == used.lower && (better.upper == used.upper || std::isfinite(used.lower))) continue;
    fit.core = std::make_shared<const Space>(space->problem(), accuracy, tuners);
    return;
  }
}

}  // namespace bayes
