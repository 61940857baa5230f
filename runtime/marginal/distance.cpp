// The distance is the excess of one probability over the other where its density is higher. So it needs only
// the cdfs where the densities cross, and an error in a crossing matters only to second order.

#include "runtime/marginal/distance.h"

#include "stdlib/math/roots.h"

namespace bayes {
namespace {

std::vector<double> probes(const Marginal& a, const Marginal& b) {
  std::vector<double> points = a.landmarks();
  std::ranges::copy(b.landmarks(), std::back_inserter(points));
  std::ranges::sort(points);
  for (std::size_t i = points.size() - 1; i > 0; --i) points.push_back(0.5 * (points[i - 1] + points[i]));
  std::ranges::sort(points);
  return points;
}

}  // namespace

Estimate total_variation(const Marginal& a, const Marginal& b) {
  const RealFunction excess = [&](double x) { return b.density(x).value - a.density(x).value; };
  const std::vector<Atom> atoms = a.atoms();
  Estimate total;
  const auto add = [&](double lower, double upper) {
    total =
        total + mass_between(b.tails(lower), b.tails(upper)) - mass_between(a.tails(lower), a.tails(upper));
    for (const Atom& atom : atoms) {
      if (atom.value > lower && atom.value <= upper) total = total + atom.probability;
    }
  };
  const std::vector<double> points = probes(a, b);
  double start = -kInf;
  double before = excess(points.front());
  for (std::size_t i = 1; i < points.size(); ++i) {
    const double here = excess(points[i]);
    if ((here < 0) != (before < 0)) {
      const Bracket crossing =
          find_root(excess, {points[i - 1], points[i], before, here}, 1e-10 * (points[i] - points[i - 1]));
      total.error += std::min(std::abs(crossing.f_lower), std::abs(crossing.f_upper)) *
                     (crossing.upper - crossing.lower);
      if (here < 0) add(start, crossing.root());
      start = crossing.root();
    }
    before = here;
  }
  if (!(before < 0)) add(start, kInf);
  // Beyond the outermost probes, crossings go unseen.
  total.error += std::min(a.tails(points.front()).lower.value, b.tails(points.front()).lower.value) +
                 std::min(a.tails(points.back()).upper.value, b.tails(points.back()).upper.value);
  return total;
}

}  // namespace bayes
