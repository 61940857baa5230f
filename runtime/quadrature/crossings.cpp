#include "runtime/quadrature/crossings.h"

#include <numbers>

#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"
#include "stdlib/math/roots.h"
#include "stdlib/sort_distinct.h"

namespace bayes {
namespace {

/// As shares of a gap in the grid of a scan.
constexpr double kScanWidth = 1e-13;
constexpr double kShortestStretch = 1e-9;
constexpr double kDipWidth = 1e-9;
/// Searching costs the square of this. Further kinks are left to adaptive subdivision.
constexpr std::size_t kMostScannedRows = 400;

/// Of the waves inside the formulas, in quarters of a turn.
std::vector<Expr> phases_in(std::span<const Expr> formulas) {
  std::vector<Expr> phases;
  for (const Expr& formula : formulas) {
    visit(formula, [&](const Expr& x) {
      if (is_wave(x) && !same(x, formula)) phases.push_back(2 / std::numbers::pi * x.arg(0));
      return true;
    });
  }
  return phases;
}

/// Where the cdfs in a formula rise. A narrow window between two of them would show in no sample.
std::vector<Expr> middles_of_steps(const Expr& formula, VarId id) {
  std::vector<Expr> middles;
  visit(formula, [&](const Expr& x) {
    for (std::size_t j = 0;
         x.op() == Op::Call && x.size() == 1 && x.args().size() <= 2 && j < x.args().size(); ++j) {
      const auto inverse = x.arg(j).op() == Op::Variable ? std::nullopt : invert(x.arg(j), id, 0.0);
      if (inverse) middles.push_back(inverse->x);
    }
    return x.size() == 1;
  });
  return middles.size() > 1 ? middles : std::vector<Expr>{};
}

/// A formula that is 0 at a point may stay so for a stretch, as a rounding does. This is where it stops, on
/// the way to a point where it is not 0.
double end_of_zeros(const RealFunction& f, double zero, double other) {
  const double beside = std::lerp(zero, other, kShortestStretch);
  if (beside == zero || f(beside) != 0) return zero;
  const auto side = [&](double x) { return (f(x) == 0) == (zero < other) ? -1.0 : 1.0; };
  const auto [lower, upper] = std::minmax(beside, other);
  return find_root(side, {lower, upper, -1, 1}, kScanWidth * (upper - lower)).root();
}

void add_zeros(const RealFunction& f, const Extremum& left, const Extremum& right,
               std::vector<double>& zeros) {
  if (left.value == 0 && right.value != 0) zeros.push_back(end_of_zeros(f, left.x, right.x));
  if (left.value != 0 && right.value == 0) zeros.push_back(end_of_zeros(f, right.x, left.x));
  if (!(left.value < 0 && right.value > 0) && !(left.value > 0 && right.value < 0)) return;
  const Bracket found =
      find_root(f, {left.x, right.x, left.value, right.value}, kScanWidth * (right.x - left.x));
  if (found.f_lower != 0 && found.f_upper != 0) return zeros.push_back(found.root());
  for (const double end : {left.x, right.x}) zeros.push_back(end_of_zeros(f, found.root(), end));
}

}  // namespace

Crossings::Crossings(std::span<const Expr> formulas, std::span<const VarId> ids, bool must_find) {
  std::vector<Expr> roots;
  std::vector<Expr> unsolved;
  std::size_t scanned_rows = 0;
  for (const Expr& formula : formulas) {
    if (const auto inverse = invert(formula, ids.back(), 0.0)) {
      roots.push_back(inverse->x);
    } else if (must_find && scanned_rows + formula.size() <= kMostScannedRows) {
      scanned_rows += formula.size();
      unsolved.push_back(formula);
      std::ranges::copy(middles_of_steps(formula, ids.back()), std::back_inserter(roots));
    }
  }
  if (!roots.empty()) solved_.emplace(roots, ids.first(ids.size() - 1));
  if (!unsolved.empty()) scanned_.emplace(unsolved, ids);
  if (const auto phases = ids.size() == 1 ? phases_in(unsolved) : std::vector<Expr>(); !phases.empty())
    phases_.emplace(phases, ids);
}

std::vector<double> Crossings::quarter_turns(std::span<const double> grid) const {
  constexpr double kMostInOneGap = 400;
  std::vector<double> places;
  const std::vector<double> phases = phases_.value().run(grid, grid.size());
  for (std::size_t i = 0; i + 1 < phases.size(); ++i) {
    const std::size_t at = i % grid.size();
    const auto [low, high] = std::minmax(phases[i], phases[i + 1]);
    if (at + 1 == grid.size() || !(high - low < kMostInOneGap && std::abs(low) < 1e9)) continue;
    for (double turn = std::floor(low) + 1; turn < high; ++turn) {
      const auto gap = [&](double x) { return phases_.value().run({&x, 1}, 1)[i / grid.size()] - turn; };
      places.push_back(
          find_root(gap, {grid[at], grid[at + 1], phases[i] - turn, phases[i + 1] - turn}, 0, 1e-9).root());
    }
  }
  return places;
}

std::vector<double> Crossings::find(std::span<const double> outer, std::span<const double> grid) const {
  std::vector<double> zeros = solved_ ? solved_->run(outer, 1) : std::vector<double>{};
  std::erase_if(zeros, [](double x) { return !std::isfinite(x); });
  if (scanned_ && !grid.empty()) {
    std::vector<double> points(grid.begin(), grid.end());
    if (zeros.size() <= kMostScannedRows) points.insert(points.end(), zeros.begin(), zeros.end());
    std::sort(points.begin(), points.end());
    if (phases_) {
      std::ranges::copy(quarter_turns(points), std::back_inserter(points));
      std::ranges::sort(points);
    }
    scan(outer, points, zeros);
  }
  sort_distinct(zeros);
  return zeros;
}

void Crossings::scan(std::span<const double> outer, std::span<const double> grid,
                     std::vector<double>& zeros) const {
  const Tape& tape = scanned_.value();
  std::vector<double> inputs;
  for (const double fixed : outer) inputs.insert(inputs.end(), grid.size(), fixed);
  inputs.insert(inputs.end(), grid.begin(), grid.end());
  const std::vector<double> values = tape.run(inputs, grid.size());
  std::vector<double> point(outer.begin(), outer.end());
  point.push_back(0);
  for (std::size_t row = 0; row < tape.output_rows(); ++row) {
    const auto f = [&](double x) {
      point.back() = x;
      return tape.run(point, 1)[row];
    };
    std::vector<Extremum> samples;
    for (std::size_t i = 0; i < grid.size(); ++i) samples.push_back({grid[i], values[row * grid.size() + i]});
    add_dips(f, samples, kDipWidth);
    for (std::size_t i = 0; i + 1 < samples.size(); ++i) add_zeros(f, samples[i], samples[i + 1], zeros);
  }
}

}  // namespace bayes
