#include "runtime/marginal/profile.h"

#include "stdlib/math/quantile.h"
#include "stdlib/math/roots.h"
#include "stdlib/sort_distinct.h"
#include "stdlib/work/budget.h"

namespace bayes {

bool is_tie(Estimate a, Estimate b) {
  const double size = std::min(a.value, b.value);
  return a.value == b.value || std::abs(a.value - b.value) <=
                                   std::min(a.error + b.error, kTieTolerance * size) + 8 * kEpsilon * size;
}

DensityProfile::DensityProfile(const Marginal& marginal) : marginal_(marginal) {
  const std::optional<Estimate> peak = marginal.peak();
  std::vector<double> places =
      peak ? std::vector{marginal.quantile(0.004).value, peak->value, marginal.quantile(0.996).value}
           : marginal.landmarks();
  const Bounds support = marginal.support();
  places.insert(places.end(), {support.lower, support.upper});
  std::erase_if(places, [&](double x) { return !(x >= support.lower && x <= support.upper); });
  sort_distinct(places);
  for (const double x : places) samples_.push_back(sample(x));
  if (!peak) add_turning_points();
  seen_.resize(samples_.size());
}

DensityProfile::Sample DensityProfile::sample(double x) const {
  checkpoint();
  const Estimate height = std::isinf(x) ? Estimate{} : marginal_.density(x);
  return {x, height.value >= 0 ? height : Estimate{0, 0, height.dimension}};
}

void DensityProfile::add_turning_points() {
  const std::size_t count = samples_.size();
  for (std::size_t i = 0; i < count; ++i) {
    const Sample left = samples_[i == 0 ? i : i - 1];
    const Sample right = samples_[i + 1 == count ? i : i + 1];
    const Estimate height = samples_[i].height;
    const double rise = height.value - left.height.value;
    const double fall = height.value - right.height.value;
    const bool is_level = is_tie(height, left.height) && is_tie(height, right.height);
    const double mass = height.value * (right.x - left.x);
    // Next to an end, the integration may not reach.
    const double least_mass = i <= 1 || i + 2 >= count ? 1e-8 : 1e-12;
    if (rise * fall < 0 || is_level || !std::isfinite(mass) || mass < least_mass) continue;
    const double sign = rise + fall > 0 ? -1 : 1;
    const Extremum turn = find_minimum([&](double x) { return sign * sample(x).height.value; }, left.x,
                                       right.x, 1e-4 * (right.x - left.x));
    if (!(turn.value < sign * height.value - height.error)) continue;
    // Beyond the reach of the integration, a density is 0 with a large error.
    const Sample found = sample(turn.x);
    if (found.height.value > 0 || found.height.error < height.value) samples_.push_back(found);
  }
  std::ranges::sort(samples_, {}, &Sample::x);
}

double DensityProfile::crossing(std::size_t gap, double height) {
  const auto excess = [&](const Sample& at) { return std::log(at.height.value / height); };
  Bracket bracket{samples_[gap].x, samples_[gap + 1].x, excess(samples_[gap]), excess(samples_[gap + 1])};
  double noise = 0;
  for (const Sample& at : seen_[gap]) {
    if (at.x <= bracket.lower || at.x >= bracket.upper) continue;
    const bool replaces_lower = (excess(at) < 0) == (bracket.f_lower < 0);
    (replaces_lower ? bracket.lower : bracket.upper) = at.x;
    (replaces_lower ? bracket.f_lower : bracket.f_upper) = excess(at);
    noise = std::min(0.1 * at.height.error / height, 1e-10);
  }
  const auto f = [&](double x) { return excess(seen_[gap].emplace_back(sample(x))); };
  if (std::isinf(bracket.upper - bracket.lower)) {
    const double stride = 1e-3 * (samples_.rbegin()[1].x - samples_[1].x);
    const double sign = std::isinf(bracket.lower) ? 1 : -1;
    const double start = sign > 0 ? bracket.upper : bracket.lower;
    const auto rising = [&](double x) { return sign * f(x); };
    return find_root(rising, bracket_root(rising, start, stride, bracket.lower, bracket.upper), 0,
                     8 * kEpsilon)
        .root();
  }
  return find_root(f, bracket, 0, std::max(noise, 8 * kEpsilon)).root();
}

std::vector<Span> DensityProfile::above(double height) {
  std::vector<Span> spans;
  const auto is_above = [&](std::size_t i) { return samples_[i].height.value >= height; };
  for (std::size_t i = 0; i < samples_.size(); ++i) {
    if (!is_above(i)) continue;
    const double x = samples_[i].x;
    if (i == 0 || !is_above(i - 1)) spans.push_back({i == 0 ? x : crossing(i - 1, height), x});
    spans.back().upper = i + 1 == samples_.size() || is_above(i + 1) ? x : crossing(i, height);
  }
  return spans;
}

}  // namespace bayes
