#include "runtime/quadrature/transects.h"

#include <algorithm>
#include <numeric>

#include "stdlib/expr/kernels/kernels.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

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

class Grid {
 public:
  Grid(const Integrand& f, const Layout& layout) : f_(f), layout_(layout) {}

  [[nodiscard]] std::size_t length() const { return layout_.along.places.size(); }

  struct Run {
    std::size_t line = 0;
    std::size_t first = 0;
    std::size_t count = 0;
    std::size_t stride = 1;
  };

  [[nodiscard]] Vector points(const Run& run) const {
    Vector all;
    all.reserve(run.count * f_.dimension());
    const Layout::Line& line = layout_.lines[run.line];
    for (std::size_t j = 0; j < f_.dimension(); ++j) {
      for (std::size_t i = 0; i < run.count; ++i)
        all.push_back(line.origin[j] + line.direction[j] * layout_.along.places[run.first + i * run.stride]);
    }
    return all;
  }

  /// Of the cell about each point, in the peak's standard units.
  [[nodiscard]] Vector log_masses(const Run& run, const Vector& points) const {
    Vector values(run.count);
    f_(points.data(), run.count, values.data());
    for (std::size_t i = 0; i < run.count; ++i)
      values[i] += layout_.lines[run.line].log_width + layout_.along.log_lengths[run.first + i * run.stride];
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
  const Layout& layout_;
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
double mass_beyond(const Transects& transects, const Layout& layout) {
  const TransectSteps& steps = layout.steps;
  const std::size_t rows = transects.lines.size() / transects.width;
  double rim = 0;
  for (std::size_t i = 0; i < transects.lines.size(); ++i) {
    const Vector& mass = transects.lines[i].mass;
    if (mass.size() < 2) continue;
    const std::size_t row = i / transects.width;
    const std::size_t column = i % transects.width;
    const bool is_outermost = (!layout.is_ring && (column == 0 || column + 1 == transects.width)) ||
                              (rows > 1 && (row == 0 || row + 1 == rows));
    rim += (is_outermost ? mass.back() / steps.across : 0) +
           (std::abs(mass[1]) + std::abs(mass.back() - mass.rbegin()[1])) / steps.along;
  }
  return 4 * rim;
}

}  // namespace

std::optional<Transects> transects_of(const Integrand& f, const Tape& quantity, const Peak& peak,
                                      const Layout& layout, double patience) {
  const std::size_t n = f.dimension();
  const TransectSteps& steps = layout.steps;
  const Grid grid(f, layout);
  const double most = patience * std::min(kMostPoints, kMostNanoseconds / (f.cost() + quantity.cost()));
  if (static_cast<double>(layout.lines.size() * grid.length()) > kStride * most) return std::nullopt;

  std::vector<Grid::Run> runs(layout.lines.size());
  const double floor = peak.height + kLogNegligible + std::log(steps.along * std::pow(steps.across, n - 1));
  parallel_for(runs.size(), [&](std::size_t line) { runs[line] = grid.run_above(line, floor); });
  double count = 0;
  for (const Grid::Run& run : runs) count += static_cast<double>(run.count);
  if (count > most) return std::nullopt;

  Transects transects{std::vector<Transects::Line>(runs.size()), layout.width};
  Vector moments(runs.size());
  parallel_for(runs.size(), [&](std::size_t line) {
    if (runs[line].count == 0) return;
    const Vector points = grid.points(runs[line]);
    Vector masses = grid.log_masses(runs[line], points);
    for (double& mass : masses) mass -= peak.height;
    apply_in_place(Op::Exp, masses);
    transects.lines[line] = {quantity.run(points, runs[line].count), running_totals(masses)};
    moments[line] =
        std::transform_reduce(masses.begin(), masses.end(), transects.lines[line].quantity.begin(), 0.0,
                              std::plus<>(), [](double mass, double x) { return mass > 0 ? mass * x : 0; });
  });
  double total = 0;
  for (const Transects::Line& line : transects.lines) total += line.mass.empty() ? 0 : line.mass.back();
  if (!std::isnormal(total)) return std::nullopt;
  for (Transects::Line& line : transects.lines) {
    for (double& mass : line.mass) mass /= total;
  }
  transects.mean = std::reduce(moments.begin(), moments.end()) / total;
  transects.omitted = mass_beyond(transects, layout);
  transects.log_integral = peak.height + layout.log_unit + std::log(total);
  return transects;
}

}  // namespace bayes
