#include "runtime/quadrature/panel.h"

#include <boost/math/special_functions/legendre.hpp>

#include "stdlib/expr/kernels/kernels.h"
#include "stdlib/expr/kernels/wide.h"
#include "stdlib/math/roots.h"

namespace bayes {
namespace {

constexpr std::size_t kPoints = Panel::kPoints;
using Series = std::array<double, kPoints + 1>;

Series legendre(double t) {
  static constexpr Series kRatios = [] {
    Series ratios{};
    for (std::size_t k = 0; k <= kPoints; ++k)
      ratios[k] = static_cast<double>(k) / static_cast<double>(k + 1);
    return ratios;
  }();
  Series p{1, t};
  for (std::size_t k = 1; k < kPoints; ++k) p[k + 1] = t * p[k] + kRatios[k] * (t * p[k] - p[k - 1]);
  return p;
}

struct Rule {
  Panel::Values points;
  Panel::Values weights;
  /// What each value adds to each coefficient.
  std::array<Panel::Values, kPoints> transform;
};

const Rule& rule() {
  static const Rule gauss = [] {
    Rule built{};
    const std::vector<double> zeros = boost::math::legendre_p_zeros<double>(kPoints);
    for (std::size_t i = 0; i < kPoints; ++i) {
      const double t = i < kPoints / 2 ? -zeros[kPoints / 2 - 1 - i] : zeros[i - kPoints / 2];
      const Series p = legendre(t);
      double christoffel = 0;
      for (std::size_t k = 0; k < kPoints; ++k) christoffel += (static_cast<double>(k) + 0.5) * p[k] * p[k];
      built.points[i] = t;
      built.weights[i] = 1 / christoffel;
      for (std::size_t k = 0; k < kPoints; ++k)
        built.transform[i][k] = (static_cast<double>(k) + 0.5) * p[k] / christoffel;
    }
    return built;
  }();
  return gauss;
}

BAYES_WIDE Panel::Values series_through(const Rule& gauss, const Panel::Values& values) {
  Panel::Values series{};
  for (std::size_t i = 0; i < kPoints; ++i) {
#pragma omp simd
    for (std::size_t k = 0; k < kPoints; ++k) series[k] += gauss.transform[i][k] * values[i];
  }
  return series;
}

double standardised(const Panel& panel, double x) {
  return 2 * (x - panel.lower) / (panel.upper - panel.lower) - 1;
}

/// The integral from the lower end to x, and the value there.
std::pair<double, double> mass_and_value(const Panel& panel, double x) {
  static constexpr Panel::Values kUnits = [] {
    Panel::Values units{};
    for (std::size_t k = 0; k < kPoints; ++k) units[k] = 1 / static_cast<double>(2 * k + 1);
    return units;
  }();
  const Series p = legendre(standardised(panel, x));
  double wiggle = 0;
  double value = panel.coefficients[0];
  for (std::size_t k = 1; k < kPoints; ++k) {
    wiggle += panel.coefficients[k] * kUnits[k] * (p[k + 1] - p[k - 1]);
    value += panel.coefficients[k] * p[k];
  }
  return {panel.coefficients[0] * (x - panel.lower) + wiggle * (panel.upper - panel.lower) / 2, value};
}

}  // namespace

double Panel::point(std::size_t i) const { return lower + (upper - lower) / 2 * (1 + rule().points[i]); }

Panel::Values Panel::points() const {
  Values all = rule().points;
  for (double& x : all) x = lower + (upper - lower) / 2 * (1 + x);
  return all;
}

double Panel::weight(std::size_t i) const { return (upper - lower) / 2 * rule().weights[i]; }

void Panel::fit(const double* errors) {
  log_scale = *std::max_element(log_values.begin(), log_values.end());
  if (log_scale == -kInf) return;
  Values values;
  for (std::size_t i = 0; i < kPoints; ++i) values[i] = log_values[i] - log_scale;
  apply_in_place(Op::Exp, values);
  const Rule& gauss = rule();
  const Values series = series_through(gauss, values);
  Values running{};
  const double unit = 1 / (2 * series[0]);
  double reached = 0;
  for (std::size_t i = 0; i < kPoints; ++i) {
    mass_shares[i] = static_cast<float>(unit * (reached += gauss.weights[i] * values[i]));
    doubts[i] = values[i] > 0 ? static_cast<float>(errors[i]) : 0;
    if (values[i] > 0) inherited += gauss.weights[i] * values[i] * errors[i];
    running[i] = inherited;
  }
  for (std::size_t i = 0; i < kPoints && inherited > 0; ++i)
    inherited_shares[i] = static_cast<float>(running[i] / inherited);
  coefficients = series;
  const double half = (upper - lower) / 2;
  mass = 2 * half * series[0];
  log_mass = log_scale + std::log(mass);
  inherited *= half;
  for (std::size_t k = 0; k < kPoints; ++k)
    ends = {ends[0] + (k % 2 == 0 ? series[k] : -series[k]), ends[1] + series[k]};
  const double variation = std::abs(1 - ends[0]) + std::abs(1 - ends[1]);
  rounding = mass * (8 * kEpsilon + std::min(2 * kEpsilon * std::abs(log_scale), 1.0)) +
             kEpsilon * variation * std::max(std::abs(lower), std::abs(upper)) / 2;
  // A term of degree k integrates to less than 1/k of its coefficient, which leaves room for the unseen ones.
  const double last = std::abs(series[kPoints - 1]) + std::abs(series[kPoints - 2]);
  const double before = std::abs(series[kPoints - 3]) + std::abs(series[kPoints - 4]);
  truncation = half * std::max(last, before / 4) / 2;
}

double Panel::value(double x) const { return mass_and_value(*this, x).second; }

double Panel::mass_below(double x) const { return mass_and_value(*this, x).first; }

double Panel::rough_place_of(double part) const {
  const double share = part / mass;
  double edge = lower;
  std::size_t i = 0;
  for (; i + 1 < kPoints && mass_shares[i] < share; ++i) edge += weight(i);
  const double before = i == 0 ? 0 : mass_shares[i - 1];
  const double within = mass_shares[i] > before ? (share - before) / (mass_shares[i] - before) : 0.5;
  return std::clamp(edge + within * weight(i), lower, upper);
}

/// Newton's method, and then a bracketing one if that has not settled.
double Panel::place_of(double part) const {
  constexpr int kMostSteps = 6;
  double x = rough_place_of(part);
  for (int i = 0; i < kMostSteps && x > lower && x < upper; ++i) {
    const auto [reached, slope] = mass_and_value(*this, x);
    const double step = (part - reached) / slope;
    x += step;
    if (std::abs(step) < 1e-8 * (upper - lower) && slope > 0) return std::clamp(x, lower, upper);
  }
  const auto excess = [&](double u) { return mass_below(u) - part; };
  return find_root(excess, {lower, upper, -part, mass - part}, 0, kEpsilon * mass).root();
}

double Panel::inherited_below(double x) const {
  const auto& points = rule().points;
  const std::size_t passed =
      std::lower_bound(points.begin(), points.end(), standardised(*this, x)) - points.begin();
  const double before = passed == 0 ? 0 : inherited_shares[passed - 1];
  const double after = inherited_shares[std::min(passed, kPoints - 1)];
  return inherited * (before + after) / 2;
}

std::array<double, 2> Panel::log_value(double x) const {
  const double plain_error = 8 * truncation / (upper - lower) + 32 * kEpsilon;
  const Series p = legendre(standardised(*this, x));
  Values scaled = log_values;
  for (double& value : scaled) value -= log_scale;
  const Values series = series_through(rule(), scaled);
  double logarithm = 0;
  double tail = 0;
  for (std::size_t k = 0; k < kPoints; ++k) {
    logarithm += series[k] * p[k];
    if (k + 3 >= kPoints) tail += std::abs(series[k]);
  }
  const double error = std::exp(logarithm) * std::expm1(2 * tail + 16 * kEpsilon * (1 + std::abs(series[0])));
  // An interpolant's error vanishes at each of its knots, so several neighbours are asked.
  const auto next = std::ranges::lower_bound(rule().points, standardised(*this, x)) - rule().points.begin();
  const double doubt = *std::max_element(doubts.begin() + std::max<std::ptrdiff_t>(next - 2, 0),
                                         doubts.begin() + std::min<std::ptrdiff_t>(next + 2, kPoints));
  const double chosen = error < plain_error ? logarithm : std::log(std::max(value(x), 0.0));
  return {chosen, std::min(plain_error, error) + doubt * std::exp(chosen)};
}

}  // namespace bayes
