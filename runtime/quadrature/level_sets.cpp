#include "runtime/quadrature/level_sets.h"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <numeric>

namespace bayes {
namespace {

constexpr std::size_t kStencil = Transects::kStencil;
constexpr std::size_t kBefore = kStencil / 2 - 1;

/// Gauss's forward formula, between the two middle points of a stencil, which are at 0 and 1.
class Interpolant {
 public:
  explicit Interpolant(const double* values) {
    std::array<double, kStencil> differences{};
    std::copy_n(values, kStencil, differences.begin());
    double factorial = 1;
    for (std::size_t order = 0; order < kStencil; factorial *= static_cast<double>(++order)) {
      terms_[order] = differences[kBefore - order / 2] / factorial;
      for (std::size_t i = 0; i + order + 1 < kStencil; ++i)
        differences[i] = differences[i + 1] - differences[i];
    }
  }

  /// The value and the slope.
  [[nodiscard]] std::pair<double, double> at(double x) const {
    double value = terms_.back();
    double slope = 0;
    for (std::size_t order = kStencil - 1; order-- > 0;) {
      slope = value + (x - kPlaces[order]) * slope;
      value = terms_[order] + (x - kPlaces[order]) * value;
    }
    return {value, slope};
  }

  /// The last two terms, halfway.
  [[nodiscard]] double error() const { return 43.1 * (std::abs(terms_[8]) + 4.5 * std::abs(terms_[9])); }

 private:
  static constexpr std::array<double, kStencil> kPlaces = {0, 1, -1, 2, -2, 3, -3, 4, -4, 5};
  std::array<double, kStencil> terms_{};
};

/// The line's mass before the place in one step at which the quantity takes the value, and its density there.
Level crossing(const Transects::Line& line, std::size_t step, double value) {
  const double* const quantity = &line.quantity[step];
  const double* const mass = &line.mass[step];
  const double whole = std::abs(mass[1] - mass[0]);
  const double rough_density = whole / std::abs(quantity[1] - quantity[0]);
  const Level rough{{std::midpoint(mass[0], mass[1]), whole},
                    {0, std::isnan(rough_density) ? 0 : rough_density}};
  if (step < kBefore || step + kStencil - kBefore > line.mass.size()) return rough;
  const Interpolant curve(quantity - kBefore);
  double x = (value - quantity[0]) / (quantity[1] - quantity[0]);
  double slope = 0;
  double move = 1;
  for (int round = 0; round < 8 && std::abs(move) > 1e-12; ++round) {
    double reached = 0;
    std::tie(reached, slope) = curve.at(x);
    move = (value - reached) / slope;
    x = std::clamp(x + move, 0.0, 1.0);
  }
  const Interpolant running(mass - kBefore);
  const auto [before, height] = running.at(x);
  const double blur = (curve.error() + 2 * kEpsilon * std::abs(value)) / std::abs(slope) + std::abs(move);
  const double error = running.error() + std::abs(height) * blur;
  // An error that is 0 at both ends of a step has a slope of a few times its height.
  return error < whole ? Level{{before, error}, {height / std::abs(slope), 4 * error / std::abs(slope)}}
                       : rough;
}

/// The masses into which the crossings cut a line, from the largest.
using Segments = boost::container::small_vector<double, 4>;

Level level_on(const Transects::Line& line, double value, Segments& segments) {
  Level level;
  double reached = 0;
  bool is_below = line.quantity[0] <= value;
  const auto end_segment = [&](double end) {
    segments.push_back(end - reached);
    level.below.value += is_below ? end - reached : 0;
    reached = end;
    is_below = !is_below;
  };
  for (std::size_t step = 0; step + 1 < line.mass.size(); ++step) {
    if ((line.quantity[step + 1] <= value) == is_below) continue;
    const auto [before, density] = crossing(line, step, value);
    end_segment(before.value);
    level.below.error += before.error;
    level.density = {level.density.value + density.value, level.density.error + density.error};
  }
  end_segment(line.mass.back());
  std::ranges::sort(segments, std::greater());
  return level;
}

/// Between two lines with unequal numbers of crossings, a level set may touch a line. The trapezoid rule is
/// poor there, and may be off by as much as the segments that appear.
double tangent_error(const Segments& a, const Segments& b) {
  if (a.size() == b.size() || a.empty() || b.empty()) return 0;
  const auto mass = [](const Segments& own, std::size_t k) { return k < own.size() ? own[k] : 0; };
  double error = 0;
  for (std::size_t k = std::min({a.size(), b.size(), std::size_t{2}}); k < std::max(a.size(), b.size()); ++k)
    error += std::abs(mass(a, k) - mass(b, k));
  return error;
}

/// Totals over the lines, by the parities of their row and their column.
class Classes {
 public:
  void add(std::size_t row, std::size_t column, double value) {
    totals_[2 * (row % 2) + column % 2] += value;
  }
  [[nodiscard]] double total() const { return std::reduce(totals_.begin(), totals_.end()); }

  /// Of the ratio to the masses, as twice the step in each direction shows it.
  [[nodiscard]] double error(const Classes& masses, double ratio, bool has_rows) const {
    std::array<double, 4> excess{};
    for (std::size_t c = 0; c < excess.size(); ++c) excess[c] = totals_[c] - ratio * masses.totals_[c];
    const auto& [a, b, c, d] = excess;
    return std::abs(a - b + c - d) + (has_rows ? std::abs(a + b - c - d) + std::abs(a - b - c + d) : 0);
  }

 private:
  std::array<double, 4> totals_{};
};

}  // namespace

Level level_at(const Transects& transects, double value) {
  std::vector<Segments> segments(transects.lines.size());
  Classes masses;
  Classes below;
  Classes density;
  Level level;
  double tangents = 0;
  for (std::size_t i = 0; i < segments.size(); ++i) {
    const Transects::Line& line = transects.lines[i];
    if (line.mass.empty()) continue;
    const std::size_t row = i / transects.width;
    const std::size_t column = i % transects.width;
    const Level own = level_on(line, value, segments[i]);
    masses.add(row, column, line.mass.back());
    below.add(row, column, own.below.value);
    density.add(row, column, own.density.value);
    level.below.error += own.below.error;
    level.density.error += own.density.error;
    if (column > 0) tangents += tangent_error(segments[i], segments[i - 1]);
    if (row > 0) tangents += tangent_error(segments[i], segments[i - transects.width]);
  }
  const bool has_rows = transects.lines.size() > transects.width;
  level.below.value = std::clamp(below.total(), 0.0, 1.0);
  level.below.error += below.error(masses, below.total(), has_rows) + tangents;
  level.density.value = density.total();
  // The mass beside a tangent is taken to lie within a hundredth of the tail.
  const double tail = std::max(std::min(level.below.value, 1 - level.below.value), tangents);
  level.density.error += density.error(masses, density.total(), has_rows) +
                         (tangents > 0 ? 100 * tangents / tail * level.density.value : 0);
  return level;
}

}  // namespace bayes
