#include "runtime/quadrature/convolution.h"

#include <algorithm>
#include <numeric>

#include "runtime/quadrature/log_interpolant.h"
#include "stdlib/expr/kernels/kernels.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

/// For each term. Beyond three terms, the other ways cost so much that each may have three times as many.
constexpr double kMostNodes = 3000;
/// A term is followed to this share of the tolerance, and their sum to the next.
constexpr double kTermTail = 1e-8;
constexpr double kSumTail = 1e-5;
/// A total further from 1 than this shows a jump, or mass that the grid has missed.
constexpr double kMostUnexplained = 1e-3;
/// Between the knots of the sum, in its spreads, for each unit of fineness.
constexpr double kKnotStep = 1.5;

/// The mass in each cell of a grid, with its error.
struct Cells {
  /// The middle of the first.
  double start = 0;
  std::vector<double> masses;
  /// Empty for a single term.
  std::vector<double> errors;
};

std::optional<Cells> cells_of(const Summand& term, double step, double tolerance, double most_nodes) {
  const double least = kTermTail * tolerance * step / term.spread;
  std::vector<double> masses;
  const double stride = std::ceil(4 * term.spread / step);
  std::array reached = {0.0, 0.0};
  for (std::array wanted = {-2 * stride, 2 * stride}; wanted != reached;) {
    if (!(wanted[1] - wanted[0] <= most_nodes)) return std::nullopt;
    const auto below = static_cast<std::ptrdiff_t>(reached[0] - wanted[0]);
    std::vector<double> places(below + static_cast<std::size_t>(wanted[1] - reached[1]));
    std::iota(places.begin(), places.begin() + below, wanted[0]);
    std::iota(places.begin() + below, places.end(), reached[1]);
    for (double& place : places) place = term.centre + step * place;
    std::vector<double> values = term.log_values(places);
    apply_in_place(Op::Exp, values);
    for (double& value : values) value = value > 0 ? value * step : 0;
    masses.insert(masses.begin(), values.begin(), values.begin() + below);
    masses.insert(masses.end(), values.begin() + below, values.end());
    reached = wanted;
    if (masses.front() > least) wanted[0] += std::floor(wanted[0] / 2);
    if (masses.back() > least) wanted[1] += std::ceil(wanted[1] / 2);
  }
  return Cells{term.centre + step * reached[0], std::move(masses), {}};
}

/// The cell k of a sum. Its odd terms against its even ones give the error at twice the step.
Estimate cell_of_sum(const Cells& a, const Cells& b, std::size_t k) {
  const std::size_t first = k < b.masses.size() ? 0 : k + 1 - b.masses.size();
  const std::size_t end = std::min(k + 1, a.masses.size());
  const auto total = [&](const std::vector<double>& own, std::size_t from, std::size_t stride) {
    double sum = 0;
    for (std::size_t i = from; i < end; i += stride) sum += own[i] * b.masses[k - i];
    return sum;
  };
  const double even = total(a.masses, first, 2);
  const double odd = total(a.masses, first + 1, 2);
  return {even + odd, std::abs(even - odd) + (a.errors.empty() ? 0 : total(a.errors, first, 1))};
}

Cells sum_of(const Cells& a, const Cells& b) {
  Cells sum{a.start + b.start, {}, {}};
  for (std::size_t k = 0; k + 1 < a.masses.size() + b.masses.size(); ++k) {
    const Estimate cell = cell_of_sum(a, b, k);
    sum.masses.push_back(cell.value);
    sum.errors.push_back(cell.error);
  }
  return sum;
}

/// From the centre outwards, ever more widely spaced, until the sum has fallen to `least`.
std::vector<LogInterpolant::Knot> knots_of_sum(const Cells& a, const Cells& b, double centre, double spread,
                                               double fineness, double least) {
  const auto count = static_cast<double>(a.masses.size() + b.masses.size() - 1);
  std::vector<LogInterpolant::Knot> knots;
  for (const double side : {-1, 1}) {
    std::ranges::reverse(knots);
    for (double k = std::round(centre) + std::min(side, 0.0) * std::ceil(kKnotStep * fineness * spread - 0.5);
         k >= 0 && k < count;) {
      const Estimate cell = cell_of_sum(a, b, static_cast<std::size_t>(k));
      if (!(cell.value > 0)) break;
      const double score = (k - centre) / spread;
      knots.push_back({score, std::log(cell.value), cell.error / cell.value});
      if (cell.value * spread < least) break;
      k += side *
           std::max(std::round(kKnotStep * fineness * spread * std::hypot(1, Stretch{}.rate * score)), 1.0);
    }
  }
  return knots;
}

}  // namespace

std::optional<Profile> convolve(std::span<const Summand> terms, double fineness, double tolerance,
                                double noise) {
  const double step = fineness * std::ranges::min(terms, {}, &Summand::spread).spread;
  const double most_nodes = (terms.size() > 3 ? 3 : 1) * kMostNodes;
  double centre = 0;
  double spread = 0;
  double unexplained = 0;
  Cells others;
  Cells last;
  for (const Summand& term : terms) {
    checkpoint();
    auto cells = cells_of(term, step, tolerance, most_nodes);
    if (!cells) return std::nullopt;
    unexplained += std::abs(std::reduce(cells->masses.begin(), cells->masses.end()) - 1);
    if (!(unexplained < kMostUnexplained) || static_cast<double>(others.masses.size()) > 4 * most_nodes)
      return std::nullopt;
    centre += term.centre;
    spread = std::hypot(spread, term.spread);
    others = others.masses.empty() ? std::move(last) : sum_of(others, last);
    last = std::move(*cells);
  }
  auto knots = knots_of_sum(others, last, (centre - others.start - last.start) / step, spread / step,
                            fineness, kSumTail * tolerance);
  if (knots.size() < LogInterpolant::kLeastKnots) return std::nullopt;
  // Rounding blurs the places.
  for (const Summand& term : terms) noise += 8 * kEpsilon * std::abs(term.centre) / term.spread;
  Profile profile = LogInterpolant(std::move(knots), centre, spread).integral(1e-2 * tolerance, noise);
  // The cells add up to 1, which shows whether the interpolant has lost any of them.
  const double lost = std::abs(profile.log_integral.value - std::log(step)) - profile.log_integral.error;
  profile.omitted += 2 * (unexplained + std::max(lost, 0.0) + kSumTail * tolerance);
  return profile;
}

}  // namespace bayes
