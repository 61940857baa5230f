#include "runtime/marginal/quantile.h"

#include "stdlib/math/quantile.h"

namespace bayes {
namespace {

/// The errors are relative to the tail being sought, since a tail far below it may have no digits at all.
LogTails logarithms(const Tails& tails, double p) {
  const auto convert = [&](Estimate tail) {
    return Estimate{std::log(std::max(tail.value, 0.0)),
                    tail.error / std::max(tail.value, std::min(p, 1 - p)), tail.dimension};
  };
  return {convert(tails.lower), convert(tails.upper)};
}

/// The first place at which the cdf reaches p, or else the last.
Estimate quantile_among(const Marginal& marginal, std::span<const double> places, double p) {
  const auto last = static_cast<double>(places.size() - 1);
  const auto value = [&](double index) {
    return places[static_cast<std::size_t>(std::clamp(index, 0.0, last))];
  };
  const Estimate index = solve_quantile([&](double i) { return logarithms(marginal.tails(value(i)), p); },
                                        [&](double) { return p * last; }, Bounds::whole(0, last), p);
  if (std::isnan(index.value)) return index;
  const double x = value(index.value);
  return {x, std::max(value(index.value + index.error) - x, x - value(index.value - index.error)),
          index.dimension};
}

}  // namespace

Estimate quantile_by_tails(const Marginal& marginal, std::span<const double> places, double p) {
  if (!places.empty() && p > 0 && p < 1) {
    const Estimate atom = quantile_among(marginal, places, p);
    if (!marginal.has_density()) return atom;
    const Estimate reached = marginal.tails(atom.value).lower;
    const Estimate before = reached - marginal.probability(atom.value);
    if (before.value + before.error < p && p <= reached.value - reached.error)
      return {atom.value, 0, atom.dimension};
  }
  return solve_quantile([&](double x) { return logarithms(marginal.tails(x), p); },
                        [&](double q) { return marginal.guess_quantile(q); }, marginal.support(), p);
}

}  // namespace bayes
