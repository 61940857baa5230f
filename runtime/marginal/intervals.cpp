#include "runtime/marginal/intervals.h"

#include "runtime/marginal/densest.h"

namespace bayes {

CredibleInterval equal_tailed(const Marginal& marginal, double level) {
  const double tail = (1 - level) / 2;
  const Estimate lower = marginal.quantile(tail);
  const Estimate upper = marginal.quantile(1 - tail);
  const Estimate at_lower = marginal.probability(lower.value);
  const Estimate at_upper = marginal.probability(upper.value);
  if (at_lower.value == 0 && at_upper.value == 0) return {lower, upper, {level, 0, lower.dimension}};
  const Estimate below = at_lower.value > 0 ? marginal.tails(lower.value).lower - at_lower : Estimate{tail};
  const Estimate above = at_upper.value > 0 ? marginal.tails(upper.value).upper : Estimate{tail};
  Estimate mass = Estimate{1} - below - above;
  // An end that is in doubt takes its atom's probability with it.
  mass.error += (lower.error > 0 ? at_lower.value : 0) + (upper.error > 0 ? at_upper.value : 0);
  mass.value = std::min(mass.value, 1.0);
  return {lower, upper, mass};
}

DensestSet highest_density(const Marginal& marginal, double level) {
  if (!marginal.has_density()) return likeliest_values(marginal, level);
  const std::vector<Atom> atoms = marginal.atoms();
  DensestSet set = likeliest_atoms(atoms, level, false);
  Estimate wanted{level};
  for (const CredibleInterval& piece : set.pieces) wanted = wanted - piece.mass;
  if (wanted.value <= wanted.error) return set;
  const DensestSet rest = densest_spans(marginal, atoms, wanted);
  set.tied = rest.tied;
  set.pieces.insert(set.pieces.end(), rest.pieces.begin(), rest.pieces.end());
  std::ranges::stable_sort(set.pieces, {}, [](const CredibleInterval& piece) { return piece.lower.value; });
  return set;
}

Estimate mode(const Marginal& marginal) {
  if (const std::optional<Estimate> peak = marginal.peak()) return *peak;
  return marginal.has_density() && marginal.atoms().empty() ? highest_point(marginal)
                                                            : likeliest_value(marginal);
}

double quartile_spread(const Marginal& marginal) {
  for (const double tail : {0.25, 1e-2, 1e-6}) {
    const double spread = marginal.quantile(1 - tail).value - marginal.quantile(tail).value;
    if (spread > 0) return spread;
  }
  return 0;
}

double shortfall(const Marginal& marginal, double tolerance) {
  const std::array ends = {marginal.quantile(0.025), marginal.quantile(0.5), marginal.quantile(0.975)};
  // No distribution with this interval is likely to have a smaller standard deviation.
  const double spread = (ends[2].value - ends[0].value) / 4.3;
  double worst = 0;
  for (const Estimate& end : ends)
    worst = std::max(worst, (end.error - 8 * kEpsilon * std::abs(end.value)) / (tolerance * spread));
  return spread > 0 ? worst : 0;
}

}  // namespace bayes
