#include "runtime/repeat/panels.h"

#include <algorithm>
#include <array>
#include <boost/math/quadrature/gauss_kronrod.hpp>
#include <span>
#include <vector>

namespace bayes {
namespace {

constexpr double kFewestPanels = 6;
constexpr int kMostHalvings = 54;
/// Between the nodes of a panel, in half its width.
constexpr double kWidestGap = 0.21;
constexpr double kEndGap = 0.0086;

struct Span {
  double middle;
  double half;
  /// Its error is what the function's own errors make.
  Estimate integral = {};
  double rule_error = 0;
};

using Sample = std::array<double, 2>;

/// The polynomial through the samples.
double extrapolated(std::span<const Sample> samples, double x) {
  double total = 0;
  for (const auto& [place, value] : samples) {
    double term = value;
    for (const Sample& other : samples) term *= other[0] == place ? 1 : (x - other[0]) / (place - other[0]);
    total += term;
  }
  return total;
}

Span integrated(const std::function<Estimate(double)>& f, Span span) {
  std::vector<Sample> samples;
  const auto value = [&](double x) {
    const Estimate own = f(span.middle + span.half * x);
    samples.push_back({x, own.value});
    span.integral.error = std::max(span.integral.error, 2 * span.half * own.error);
    span.integral.dimension = std::max({span.integral.dimension, own.dimension, 1});
    return span.half * own.value;
  };
  // Boost's own halving does not scale the error to the panel.
  span.integral.value =
      boost::math::quadrature::gauss_kronrod<double, 15>::integrate(value, -1, 1, 0, 0, &span.rule_error);
  // A jump could lie between the last node and the end.
  for (const double end : {-1.0, 1.0})
    span.rule_error +=
        kEndGap * span.half * std::abs(f(span.middle + span.half * end).value - extrapolated(samples, end));
  return span;
}

/// A bound on the integral past one end, for a function that falls ever faster.
double beyond(const std::function<Estimate(double)>& f, double end) {
  constexpr double kStep = 0.5;
  const double last = std::abs(f(end).value);
  const double fall = std::log(std::abs(f(end - std::copysign(kStep, end)).value) / last) / kStep;
  return last == 0 ? 0 : fall > 0.5 ? last / fall : kInf;
}

}  // namespace

std::optional<Estimate> integrate_by_panels(const std::function<Estimate(double)>& f, double reach,
                                            double gap, double tolerance) {
  const double omitted = beyond(f, -reach) + beyond(f, reach);
  const double half = reach / std::max(kFewestPanels, std::ceil(kWidestGap * reach / gap));
  std::vector<Span> spans;
  for (double middle = half - reach; middle < reach; middle += 2 * half)
    spans.push_back(integrated(f, {middle, half}));
  for (int halving = 0; halving < kMostHalvings; ++halving) {
    Estimate total;
    double error = omitted;
    for (const Span& span : spans) {
      total = total + span.integral;
      error += span.rule_error;
    }
    const double allowed = std::max(total.error, tolerance * std::max(1.0, std::abs(total.value)));
    if (!std::isfinite(total.value) || !(omitted < allowed)) break;
    if (error <= allowed) return total + Estimate{0, error};
    Span& worst = *std::ranges::max_element(spans, {}, &Span::rule_error);
    const Span upper = integrated(f, {worst.middle + worst.half / 2, worst.half / 2});
    worst = integrated(f, {worst.middle - worst.half / 2, worst.half / 2});
    spans.push_back(upper);
  }
  return std::nullopt;
}

}  // namespace bayes
