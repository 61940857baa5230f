#include "runtime/quadrature/transects.h"

#include <algorithm>
#include <numeric>

#include "runtime/quadrature/dense.h"
#include "runtime/quadrature/stretch.h"
#include "runtime/quadrature/uphill.h"
#include "stdlib/expr/kernels/kernels.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

constexpr Stretch kStretch{0.25};
/// The steps between the points of a first look for each line's mass.
constexpr std::size_t kStride = 6;
constexpr double kLogNegligible = -30;
constexpr double kMostPoints = 1e6;
constexpr double kMostNanoseconds = 3e8;

/// Of the points on one side of a step, from the nearest, in the integral over it.
constexpr std::array kStepWeights = {4134338.0 / 7257600, -641776.0 / 7257600, 162680.0 / 7257600,
                                     -28939.0 / 7257600, 2497.0 / 7257600};
static_assert(2 * kStepWeights.size() == Transects::kStencil);

using Vector = std::vector<double>;

/// One direction of the grid, and the places along it.
struct Ruler {
  Vector direction;
  Vector places;
  /// Of the length that each place stands for.
  Vector log_lengths;
};

/// Orthonormal rows, of which the first lies along the unit vector, by Householder's reflection.
Matrix basis_along(Vector mirror) {
  const std::size_t n = mirror.size();
  mirror[0] += std::copysign(1.0, mirror[0]);
  Matrix basis(n * n);
  for (std::size_t k = 0; k < n * n; ++k)
    basis[k] = (k / n == k % n ? 1 : 0) - mirror[k / n] * mirror[k % n] / std::abs(mirror[0]);
  return basis;
}

Ruler ruler_of(std::span<const double> unit, double step, const Peak& peak, const Matrix& factor,
               const Nodes& nodes) {
  const std::size_t n = unit.size();
  const Matrix inverse = inverse_of_lower(factor, n);
  Ruler ruler{Vector(n), {}, {}};
  Vector reached(nodes.size());
  for (std::size_t j = 0; j < n; ++j) {
    double rate = 0;
    for (std::size_t k = 0; k < n; ++k) {
      ruler.direction[j] += factor[j * n + k] * unit[k];
      rate += unit[k] * inverse[k * n + j];
    }
    for (std::size_t i = 0; i < reached.size(); ++i)
      reached[i] += rate * (nodes.coordinate(j)[i] - peak.point[j]);
  }
  const auto [least, most] = std::ranges::minmax(reached);
  const auto last = static_cast<int>(kStretch.inverse(most + 1) / step) + 1;
  for (int k = static_cast<int>(kStretch.inverse(least - 1) / step) - 1; k <= last; ++k) {
    ruler.places.push_back(kStretch.at(k * step));
    ruler.log_lengths.push_back(kStretch.log_slope(k * step) + std::log(step));
  }
  return ruler;
}

/// The first ruler runs along the lines.
class Grid {
 public:
  Grid(const Integrand& f, const Peak& peak, std::vector<Ruler> rulers)
      : f_(f), centre_(peak.point), rulers_(std::move(rulers)) {
    if (rulers_.size() == 2) rulers_.push_back({Vector(2), {0}, {0}});
  }

  [[nodiscard]] std::size_t length() const { return rulers_[0].places.size(); }
  [[nodiscard]] std::size_t width() const { return rulers_[1].places.size(); }
  [[nodiscard]] std::size_t lines() const { return width() * rulers_[2].places.size(); }

  struct Run {
    std::size_t line = 0;
    std::size_t first = 0;
    std::size_t count = 0;
    std::size_t stride = 1;
  };

  [[nodiscard]] Vector points(const Run& run) const {
    Vector all;
    all.reserve(run.count * centre_.size());
    for (std::size_t j = 0; j < centre_.size(); ++j) {
      const double origin = centre_[j] + rulers_[1].direction[j] * rulers_[1].places[run.line % width()] +
                            rulers_[2].direction[j] * rulers_[2].places[run.line / width()];
      for (std::size_t i = 0; i < run.count; ++i)
        all.push_back(origin + rulers_[0].direction[j] * rulers_[0].places[run.first + i * run.stride]);
    }
    return all;
  }

  /// Of the cell about each point, in the peak's standard units.
  [[nodiscard]] Vector log_masses(const Run& run, const Vector& points) const {
    Vector values(run.count);
    f_(points.data(), run.count, values.data());
    const double across =
        rulers_[1].log_lengths[run.line % width()] + rulers_[2].log_lengths[run.line / width()];
    for (std::size_t i = 0; i < run.count; ++i)
      values[i] += across + rulers_[0].log_lengths[run.first + i * run.stride];
    return values;
  }

  /// The part of a line that rises above the floor.
  [[nodiscard]] Run run_above(std::size_t line, double floor) const {
    const Run coarse{line, 0, (length() + kStride - 1) / kStride, kStride};
    const Vector values = log_masses(coarse, points(coarse));
    const auto is_above = [floor](double x) { return x > floor; };
    const auto first = static_cast<std::size_t>(std::ranges::find_if(values, is_above) - values.begin());
    if (first == values.size()) return {line};
    const auto end =
        static_cast<std::size_t>(values.rend() - std::find_if(values.rbegin(), values.rend(), is_above));
    const std::size_t begin = first == 0 ? 0 : (first - 1) * kStride;
    return {line, begin, std::min(end * kStride + 1, length()) - begin};
  }

 private:
  const Integrand& f_;
  Vector centre_;
  std::vector<Ruler> rulers_;
};

Vector running_totals(const Vector& masses) {
  constexpr std::size_t kReach = kStepWeights.size();
  Vector padded(masses.size() + 2 * kReach);
  std::ranges::copy(masses, padded.begin() + kReach);
  Vector totals(masses.size());
  for (std::size_t i = 1; i < totals.size(); ++i) {
    double step = 0;
    for (std::size_t k = 0; k < kReach; ++k)
      step += kStepWeights[k] * (padded[kReach + i - 1 - k] + padded[kReach + i + k]);
    totals[i] = totals[i - 1] + step;
  }
  return totals;
}

/// As much as the mass at the rim would come to over four more standard units.
double mass_beyond(const Transects& transects, TransectSteps steps) {
  const std::size_t rows = transects.lines.size() / transects.width;
  double rim = 0;
  for (std::size_t i = 0; i < transects.lines.size(); ++i) {
    const Vector& mass = transects.lines[i].mass;
    if (mass.size() < 2) continue;
    const std::size_t row = i / transects.width;
    const std::size_t column = i % transects.width;
    const bool is_outermost =
        column == 0 || column + 1 == transects.width || (rows > 1 && (row == 0 || row + 1 == rows));
    rim += (is_outermost ? mass.back() / steps.across : 0) +
           (std::abs(mass[1]) + std::abs(mass.back() - mass.rbegin()[1])) / steps.along;
  }
  return 4 * rim;
}

}  // namespace

std::optional<Transects> transects_of(const Integrand& f, const Tape& quantity, const Peak& peak,
                                      const Nodes& nodes, TransectSteps steps) {
  const std::size_t n = f.dimension();
  const auto factor = cholesky(peak.covariance, n);
  const auto direction = factor ? uphill(quantity, peak, *factor, nodes) : std::nullopt;
  if (!factor || !direction) return std::nullopt;
  const Matrix basis = basis_along(*direction);
  std::vector<Ruler> rulers;
  double log_unit = 0;
  for (std::size_t k = 0; k < n; ++k) {
    const double step = k == 0 ? steps.along : steps.across;
    rulers.push_back(ruler_of(std::span(basis).subspan(k * n, n), step, peak, *factor, nodes));
    log_unit += std::log((*factor)[k * n + k]);
  }
  const Grid grid(f, peak, std::move(rulers));
  const double most = std::min(kMostPoints, kMostNanoseconds / (f.cost() + quantity.cost()));
  if (static_cast<double>(grid.lines() * grid.length()) > kStride * most) return std::nullopt;

  std::vector<Grid::Run> runs(grid.lines());
  const double floor = peak.height + kLogNegligible + std::log(steps.along * std::pow(steps.across, n - 1));
  parallel_for(runs.size(), [&](std::size_t line) { runs[line] = grid.run_above(line, floor); });
  double count = 0;
  for (const Grid::Run& run : runs) count += static_cast<double>(run.count);
  if (count > most) return std::nullopt;

  Transects transects{std::vector<Transects::Line>(runs.size()), grid.width()};
  parallel_for(runs.size(), [&](std::size_t line) {
    if (runs[line].count == 0) return;
    const Vector points = grid.points(runs[line]);
    Vector masses = grid.log_masses(runs[line], points);
    for (double& mass : masses) mass -= peak.height;
    apply_in_place(Op::Exp, masses);
    transects.lines[line] = {quantity.run(points, runs[line].count), running_totals(masses)};
  });
  double total = 0;
  for (const Transects::Line& line : transects.lines) total += line.mass.empty() ? 0 : line.mass.back();
  if (!std::isnormal(total)) return std::nullopt;
  for (Transects::Line& line : transects.lines) {
    for (double& mass : line.mass) mass /= total;
  }
  transects.omitted = mass_beyond(transects, steps);
  transects.log_integral = peak.height + log_unit + std::log(total);
  return transects;
}

}  // namespace bayes
