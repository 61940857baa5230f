#include "runtime/quadrature/spokes.h"

#include <algorithm>
#include <numbers>
#include <numeric>

namespace bayes {
namespace {

using Vector = std::vector<double>;

/// In standard deviations.
constexpr double kFarthestHub = 7;
/// A faint pull towards the peak, which picks one point on a level valley floor.
constexpr double kPull = 1e-5;

double length_of(const Vector& x) {
  return std::sqrt(std::inner_product(x.begin(), x.end(), x.begin(), 0.0));
}

/// About how much the quantity changes within a standard deviation.
double swing_of(const Tape& quantity, const StandardFrame& frame) {
  const double middle = frame.along_axis(quantity, 0, 0);
  double swing = 0;
  for (std::size_t k = 0; k < 2 * frame.dimension(); ++k)
    swing = std::max(swing, std::abs(frame.along_axis(quantity, k / 2, k % 2 == 0 ? -1 : 1) - middle));
  return swing;
}

/// Where the quantity, times a factor, is greatest.
Peak summit_of(const Tape& quantity, const StandardFrame& frame, double factor) {
  const std::size_t n = frame.dimension();
  const auto height = [&](const double* points, std::size_t count, double* values) {
    for (std::size_t i = 0; i < count; ++i) {
      Vector z(n);
      for (std::size_t k = 0; k < n; ++k) z[k] = points[k * count + i];
      const double distance = length_of(z);
      values[i] = distance > 100 * kFarthestHub
                      ? -kInf
                      : factor * quantity.run(frame.point(z), 1)[0] - kPull * distance * distance / 2;
    }
  };
  return climb(height, Vector(n));
}

/// Distances that crowd towards 0, so that the mass there fades as it does in a tail.
Ruler radii_to(double farthest, double step, std::size_t dimension) {
  constexpr double kCrowding = -3;
  constexpr double kFirst = kCrowding - 2.8;
  Ruler ruler;
  for (int k = 0; ruler.places.empty() || ruler.places.back() < farthest; ++k) {
    const double t = kFirst + k * step;
    const double squeeze = std::exp(kCrowding - t);
    const double u = t - squeeze;
    const double s = std::log1p(std::exp(u));
    const double radius = ruler.places.emplace_back(kRulerStretch.at(s));
    ruler.log_lengths.push_back(std::log(step * (1 + squeeze)) + u - s + kRulerStretch.log_slope(s) +
                                static_cast<double>(dimension - 1) * std::log(radius));
  }
  return ruler;
}

/// The heights of circles on a sphere, evenly spaced on Mercator's map but for a stretch towards the poles.
Ruler latitudes(double step) {
  constexpr Stretch kToPoles{0.7};
  constexpr double kNearestPole = 12;
  const auto last = static_cast<int>(kToPoles.inverse(kNearestPole) / step) + 1;
  Ruler ruler;
  for (int k = -last; k <= last; ++k) {
    const double y = ruler.places.emplace_back(kToPoles.at(k * step));
    ruler.log_lengths.push_back(kToPoles.log_slope(k * step) + std::log(step) - 2 * std::log(std::cosh(y)));
  }
  return ruler;
}

double farthest_mass(const StandardFrame& frame, const Hub& hub) {
  Vector distances;
  for (std::size_t k = 0; k < hub.lengths.size(); ++k) {
    const Vector own = frame.reach(hub.axes[k]);
    const double middle = std::inner_product(hub.point.begin(), hub.point.end(), hub.axes[k].begin(), 0.0);
    distances.resize(own.size());
    for (std::size_t i = 0; i < own.size(); ++i)
      distances[i] = std::hypot(distances[i], (std::abs(own[i] - middle) + 1) / hub.lengths[k]);
  }
  return std::ranges::max(distances);
}

}  // namespace

std::optional<Hub> hub_of(const Tape& quantity, const StandardFrame& frame) {
  const std::size_t n = frame.dimension();
  const double swing = swing_of(quantity, frame);
  for (const double sign : {-1, 1}) {
    const Peak summit = std::isnormal(swing) ? summit_of(quantity, frame, sign / swing) : Peak{};
    if (!summit.converged || length_of(summit.point) > kFarthestHub) continue;
    const auto [variances, vectors] = eigensystem(summit.covariance, n);
    std::vector<std::size_t> order(n);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&, &all = variances](std::size_t k) { return all[k]; });
    Hub hub{summit.point, {}, {}};
    double volume = 1;
    for (const std::size_t k : order) {
      Vector& axis = hub.axes.emplace_back();
      for (std::size_t j = 0; j < n; ++j) axis.push_back(vectors[j * n + k]);
      // Halfway between round level sets and a round density.
      if (variances[k] * kPull < 0.01) volume *= hub.lengths.emplace_back(std::pow(variances[k], 0.25));
    }
    if (hub.lengths.size() < 2) continue;
    for (double& length : hub.lengths)
      length /= std::pow(volume, 1 / static_cast<double>(hub.lengths.size()));
    return hub;
  }
  return std::nullopt;
}

Layout spokes(const StandardFrame& frame, const Hub& hub, TransectSteps steps) {
  const std::size_t n = frame.dimension();
  const bool is_sphere = hub.lengths.size() == 3;
  // Mass far from the hub is seen under a small angle.
  const double turn = steps.across / (1.5 + length_of(hub.point) / 2) / (n == 2 ? 2 : 1);
  const auto width = 2 * static_cast<std::size_t>(std::numbers::pi / turn + 1);
  const Ruler rows = is_sphere ? latitudes(turn)
                     : n == 3  ? ruler_across(frame.reach(hub.axes[2]), steps.across)
                               : Ruler{{0}, {0}};
  Layout layout{steps, radii_to(farthest_mass(frame, hub), steps.along, hub.lengths.size()), width,
                frame.log_unit(), true};
  if (static_cast<double>(rows.places.size() * width) > Layout::kMostLines) return layout;
  const double arc = 2 * std::numbers::pi / static_cast<double>(width);
  for (std::size_t i = 0; i < rows.places.size() * width; ++i) {
    const double row = rows.places[i / width];
    const double angle = arc * static_cast<double>(i % width);
    const double circle = is_sphere ? 1 / std::cosh(row) : 1;
    const std::array unit = {circle * std::cos(angle), circle * std::sin(angle), std::tanh(row)};
    Vector origin = hub.point;
    Vector direction(n);
    for (std::size_t j = 0; j < n; ++j) {
      for (std::size_t k = 0; k < hub.lengths.size(); ++k)
        direction[j] += unit[k] * hub.lengths[k] * hub.axes[k][j];
      if (n == 3 && !is_sphere) origin[j] += row * hub.axes[2][j];
    }
    layout.lines.push_back(
        {frame.point(origin), frame.move(direction), std::log(arc) + rows.log_lengths[i / width]});
  }
  return layout;
}

}  // namespace bayes
