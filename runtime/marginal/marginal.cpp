// What a Marginal gets unless it knows better.

#include "runtime/marginal/marginal.h"

#include <array>

#include "runtime/marginal/quantile.h"
#include "stdlib/sort_distinct.h"
#include "stdlib/work/budget.h"
#include "stdlib/work/refusal.h"

namespace bayes {
Estimate mass_between(const Tails& lower, const Tails& upper) {
  return lower.lower.value < upper.upper.value ? upper.lower - lower.lower : lower.upper - upper.upper;
}

Estimate diffuse_mass(const Marginal& marginal, const std::vector<Atom>& atoms, double lower, double upper) {
  Estimate total = mass_between(marginal.tails(lower), marginal.tails(upper));
  for (const Atom& atom : atoms) {
    if (atom.value > lower && atom.value <= upper) total = total - atom.probability;
  }
  return total;
}

Estimate Marginal::probability(double x) const {
  if (support().integer) return x == std::floor(x) ? mass_between(tails(x - 1), tails(x)) : Estimate{};
  const std::vector<Atom> all = atoms();
  const auto found = std::ranges::lower_bound(all, x, {}, &Atom::value);
  return found != all.end() && found->value == x ? found->probability : Estimate{};
}

std::vector<double> Marginal::landmarks() const {
  constexpr std::array kTails = {1e-9, 1e-6, 1e-4, 1e-3, 0.005, 0.02, 0.05, 0.1, 0.16, 0.24, 0.32, 0.41};
  std::vector<double> points = {support().lower, quantile(0.5).value, support().upper};
  for (const double tail : kTails)
    points.insert(points.end(), {quantile(tail).value, quantile(1 - tail).value});
  std::erase_if(points, [](double x) { return !std::isfinite(x); });
  sort_distinct(points);
  return points;
}

Estimate Marginal::quantile(double p) const {
  std::vector<double> places;
  if (!support().integer) std::ranges::transform(atoms(), std::back_inserter(places), &Atom::value);
  return quantile_by_tails(*this, places, p);
}

std::optional<std::vector<Atom>> list_atoms(const Marginal& marginal, double tail, double limit) {
  constexpr double kShortRun = 300;
  std::vector<Atom> atoms = marginal.atoms();
  Bounds range = marginal.support();
  if (!atoms.empty() || !range.integer) return atoms;
  if (range.upper - range.lower > std::min(kShortRun, limit)) {
    range = {marginal.quantile(tail).value, marginal.quantile(1 - tail).value};
  }
  if (!(range.upper - range.lower < limit && std::max(-range.lower, range.upper) < 0x1p53))
    return std::nullopt;
  atoms.resize(static_cast<std::size_t>(range.upper - range.lower + 1));
  parallel_for(atoms.size(), [&](std::size_t i) {
    const double k = range.lower + static_cast<double>(i);
    atoms[i] = {k, marginal.probability(k)};
  });
  return atoms;
}

std::vector<Atom> list_atoms(const Marginal& marginal) {
  std::optional<std::vector<Atom>> atoms = list_atoms(marginal, 1e-15, 1e6);
  if (!atoms) {
    throw Refusal("this quantity takes more than a million values, which is too many to list",
                  "ask for its quantiles or for probabilities of ranges");
  }
  return std::move(*atoms);
}

}  // namespace bayes
