// Comparing values finds a kink to full precision, but a smooth minimum only to the square root of the error.
// There, the point where f(x - h) = f(x + h) is far better determined, and it tends to the minimum as a
// series in h^2, which Richardson's method extrapolates. Both ways are tried, and the smaller error wins.

#include "stdlib/math/minimum.h"

#include <array>
#include <vector>

#include "stdlib/math/roots.h"

namespace bayes {
namespace {

using Objective = std::function<Estimate(double)>;

/// The distance from x beyond which the function is certainly higher, or the range ends.
double doubt_around(const Objective& f, double x, double lower, double upper, double first) {
  const Estimate least = f(x);
  const auto is_higher = [&](double at) {
    if (at < lower || at > upper) return true;
    const Estimate rise = f(at) - least;
    return rise.value > rise.error;
  };
  double reach = first;
  while (!(is_higher(x - reach) && is_higher(x + reach))) reach *= 4;
  return reach;
}

/// The point near x with equal values at a distance h on each side.
Estimate balance_point(const Objective& f, double x, double h) {
  const RealFunction tilt = [&](double at) { return f(at + h).value - f(at - h).value; };
  const Estimate left = f(x - h);
  const Estimate right = f(x + h);
  const double slope = 2 * (left.value + right.value - 2 * f(x).value) / h;
  const double noise = left.error + right.error + kEpsilon * (std::abs(left.value) + std::abs(right.value));
  // A bend that the noise could have made marks nothing.
  if (!(slope * h > 8 * noise && std::isfinite(slope))) return {x, kInf};
  const double stride = 1.1 * std::abs(right.value - left.value) / slope;
  const Bracket found = find_root(tilt, bracket_root(tilt, x, stride, x - h, x + h), 0,
                                  std::min(0.1 * noise, 1e-9 * slope * h));
  if (std::abs(found.root() - x) >= h) return {x, kInf};
  // Beyond a narrow dip the two sides are level, and balance wherever it lies between them.
  const double own_slope = std::min(slope, 2 * tilt(found.root() + h / 8) / (h / 8));
  if (!(own_slope * h > 8 * noise)) return {x, kInf};
  return {found.root(), noise / own_slope + kEpsilon * std::abs(x), left.dimension};
}

Estimate extrapolated(const Objective& f, double x, double h) {
  constexpr int kLevels = 7;
  Estimate best{x, kInf};
  std::vector<Estimate> earlier;
  for (int level = 0; level < kLevels; ++level, h /= 2) {
    std::vector<Estimate> row = {balance_point(f, x, h)};
    if (std::isinf(row[0].error)) row.clear(), earlier.clear();
    if (!row.empty() && row[0].error > best.error) break;
    double power = 1;
    for (const Estimate& coarser : earlier) {
      power *= 4;
      const Estimate finer = row.back();
      const double change = (finer.value - coarser.value) / (power - 1);
      row.push_back(
          {finer.value + change, (power * finer.error + coarser.error) / (power - 1), finer.dimension});
      const double error = row.back().error + std::abs(row.back().value - coarser.value);
      if (error < best.error) best = {row.back().value, error, finer.dimension};
    }
    earlier = row;
  }
  return best;
}

/// How far inside an end of the range a minimum could lie, from one-sided differences that run inwards by h.
double reach_from_end(const Objective& f, double end, double h) {
  constexpr std::array kSlope = {-49.0 / 20, 6.0, -15.0 / 2, 20.0 / 3, -15.0 / 4, 6.0 / 5, -1.0 / 6};
  constexpr std::array kBend = {1.0, -2.0, 1.0};
  double best = kInf;
  double coarser = kNaN;
  for (int level = 0; level < 6; ++level, h /= 2) {
    Estimate slope;
    Estimate bend;
    for (std::size_t i = 0; i < kSlope.size(); ++i) {
      const Estimate height = f(end + h * static_cast<double>(i));
      slope = slope + Estimate{kSlope[i]} * height;
      if (i < kBend.size()) bend = bend + Estimate{kBend[i]} * height;
    }
    const Estimate vertex = -slope / bend * Estimate{std::abs(h)};
    const double reach = std::max(vertex.value + vertex.error + std::abs(vertex.value - coarser), 0.0);
    if (bend.value > 2 * bend.error && reach < best) best = reach;
    coarser = vertex.value;
  }
  return best;
}

/// Narrows a range by golden sections, never letting go of its lowest point, as Brent's method may at first.
std::array<double, 2> dip_around(const RealFunction& f, double lower, Extremum lowest, double upper,
                                 double width) {
  constexpr double kGolden = 0.381966;
  constexpr int kMostSections = 200;
  for (int section = 0; section < kMostSections && upper - lower > width; ++section) {
    const double x = std::lerp(lowest.x, lowest.x - lower > upper - lowest.x ? lower : upper, kGolden);
    Extremum other{x, f(x)};
    if (other.value < lowest.value) std::swap(other, lowest);
    (other.x < lowest.x ? lower : upper) = other.x;
  }
  return {lower, upper};
}

}  // namespace

Estimate polish_minimum(const Objective& f, double lower, double start, double upper, double scale) {
  const Estimate at_start = f(start);
  const double finest =
      std::max({1e-12 * scale, 2 * kEpsilon * std::abs(start), std::numeric_limits<double>::min()});
  const RealFunction value = [&](double x) { return f(x).value; };
  Extremum found = find_minimum(value, lower, upper, finest);
  if (found.value > at_start.value + 2 * at_start.error && lower < start && start < upper) {
    const auto [from, to] = dip_around(value, lower, {start, at_start.value}, upper, 1e-3 * scale);
    found = find_minimum(value, from, to, finest);
  }
  const double x = found.value < at_start.value - (start == lower || start == upper ? at_start.error : 0)
                       ? found.x
                       : start;
  const Estimate compared{x, doubt_around(f, x, lower, upper, finest), at_start.dimension};
  if (compared.error < 1e-10 * scale) return compared;
  if (x == lower || x == upper) {
    const double reach = reach_from_end(f, x, (x == lower ? 1 : -1) * std::min(scale, upper - lower) / 6);
    return {x, std::min(compared.error, reach), compared.dimension};
  }
  const Estimate smooth = extrapolated(f, x, std::min(0.25 * scale, 0.5 * std::min(x - lower, upper - x)));
  return smooth.error < compared.error && std::abs(smooth.value - x) <= compared.error ? smooth : compared;
}

}  // namespace bayes
