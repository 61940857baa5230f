#include "runtime/quadrature/stretch.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "stdlib/expr/kernels/kernels.h"

namespace bayes {

namespace {

/// In standard deviations of a normal density, how far down the two sides are matched.
constexpr double kReach = 5;
/// Beyond these, the sinh's own bends would need finer steps than the function does.
constexpr double kMostRate = 0.4;
constexpr double kMostLean = 0.85;
/// Values further down than this are too rough to show a shape, and those above it are this rough.
constexpr double kClearDepth = 16;
constexpr double kRoughness = 0.3;

/// Whether a tail rises, or flattens and then falls steeply again.
bool has_bump(std::span<const double> places, std::span<const double> heights) {
  const auto top = std::ranges::max_element(heights);
  if (!std::is_sorted(heights.begin(), top) || !std::is_sorted(top, heights.end(), std::greater()))
    return true;
  const auto dent = [&](std::size_t left, std::size_t k, std::size_t right) {
    return std::lerp(heights[left], heights[right],
                     (places[k] - places[left]) / (places[right] - places[left])) -
           heights[k];
  };
  std::vector<std::size_t> hull;
  for (std::size_t k = 0; k < places.size(); ++k) {
    if (heights[k] < *top - kClearDepth) continue;
    while (hull.size() > 1 && dent(hull.rbegin()[1], hull.back(), k) > 0) hull.pop_back();
    hull.push_back(k);
  }
  for (std::size_t h = 2; h + 1 < hull.size(); ++h) {
    for (std::size_t k = hull[h - 1] + 1; k < hull[h]; ++k) {
      if (dent(hull[h - 1], k, hull[h]) > kRoughness) return true;
    }
  }
  return false;
}

/// exp(rate * t) where a stretch reaches z, given its slope there.
double growth_at(const Stretch& stretch, double z, double slope) {
  const double w = stretch.rate * z + stretch.lean;
  return w > 0 ? (slope + w) / (1 + stretch.lean) : (1 - stretch.lean) / (slope - w);
}

}  // namespace

Stretch Stretch::fitting(std::span<const double> places, std::span<const double> heights) {
  if (has_bump(places, heights)) return {};
  const double level = std::ranges::max(heights) - kReach * kReach / 2;
  const auto crossing = [&](std::ptrdiff_t k, int inwards) {
    if (heights[k] > level) return places[k];
    while (heights[k + inwards] <= level) k += inwards;
    return std::lerp(places[k], places[k + inwards],
                     (level - heights[k]) / (heights[k + inwards] - heights[k]));
  };
  const double below = crossing(0, 1);
  const double above = crossing(std::ssize(places) - 1, -1);
  const double half = (above - below) / 2;
  double rate = kMostRate;
  for (int i = 0; i < 4; ++i) rate = std::clamp(std::asinh(rate * half) / kReach, Stretch{}.rate, kMostRate);
  const double lean = (above + below) / 2 * rate / (std::hypot(1.0, rate * half) - 1);
  return std::isfinite(lean) ? Stretch{rate, std::clamp(lean, -kMostLean, kMostLean)} : Stretch{};
}

double Stretch::at(double t) const {
  const double grown = std::exp(rate * t);
  return ((1 + lean) * (grown - 1) + (1 - lean) * (1 - 1 / grown)) / (2 * rate);
}

double Stretch::inverse(double z) const { return std::log(growth_at(*this, z, slope_at(z))) / rate; }

void Stretch::undo(std::span<double> places, std::span<double> log_slopes) const {
  for (std::size_t i = 0; i < places.size(); ++i) {
    log_slopes[i] = slope_at(places[i]);
    places[i] = growth_at(*this, places[i], log_slopes[i]);
  }
  apply_in_place(Op::Log, places);
  apply_in_place(Op::Log, log_slopes);
  for (double& place : places) place /= rate;
}

double Stretch::slope_at(double z) const {
  const double w = rate * z + lean;
  return std::abs(w) > 1e100 ? std::abs(w) : std::sqrt(w * w + (1 - lean * lean));
}

double Stretch::log_slope(double t) const {
  const double grown = std::exp(rate * t);
  return std::log(((1 + lean) * grown + (1 - lean) / grown) / 2);
}

}  // namespace bayes
