#include "runtime/quadrature/uphill.h"

#include <numeric>

namespace bayes {
namespace {

using Vector = std::vector<double>;

constexpr std::size_t kMostProbes = 1500;
constexpr double kNegligibleMass = 1e-8;
/// Lines that climb more slowly than this, against the slope, would need to lie very close together.
constexpr double kLeastClimb = 0.2;

bool normalise(Vector& x) {
  double length = 0;
  for (const double part : x) length = std::hypot(length, part);
  for (double& part : x) part /= length;
  return std::isnormal(length);
}

Vector slope_at_peak(const Tape& quantity, const StandardFrame& frame) {
  Vector slope;
  for (std::size_t k = 0; k < frame.dimension(); ++k)
    slope.push_back(frame.along_axis(quantity, k, 0.5) - frame.along_axis(quantity, k, -0.5));
  return slope;
}

/// From a sample of the nodes.
double mass_falling(const Tape& quantity, const Vector& unit, const StandardFrame& frame) {
  const Nodes& nodes = frame.nodes();
  const Vector direction = frame.move(unit);
  const std::size_t n = unit.size();
  const std::size_t stride = nodes.size() / kMostProbes + 1;
  const std::size_t count = nodes.size() / stride;
  Vector points;
  for (std::size_t j = 0; j < n; ++j) {
    const double step = 0.05 * direction[j];
    for (std::size_t i = 0; i < 2 * count; ++i)
      points.push_back(nodes.coordinate(j)[i / 2 * stride] + (i % 2 == 0 ? -step : step));
  }
  const Vector values = quantity.run(points, 2 * count);
  double mass = 0;
  for (std::size_t i = 0; i < count; ++i)
    mass += values[2 * i + 1] < values[2 * i] ? nodes.weights[i * stride] : 0;
  return mass * static_cast<double>(stride);
}

}  // namespace

std::optional<Vector> uphill(const Tape& quantity, const StandardFrame& frame) {
  const std::size_t n = frame.dimension();
  Vector slope = slope_at_peak(quantity, frame);
  if (!normalise(slope)) return std::nullopt;
  const Matrix inverse = inverse_of_lower(frame.factor(), n);
  Vector best = slope;
  double least = mass_falling(quantity, slope, frame);
  for (std::size_t j = 0; j < n && least > kNegligibleMass; ++j) {
    Vector axis(n);
    for (std::size_t k = 0; k < n; ++k) axis[k] = inverse[k * n + j];
    normalise(axis);
    const double climb = std::inner_product(axis.begin(), axis.end(), slope.begin(), 0.0);
    for (double& part : axis) part *= std::copysign(1.0, climb);
    const double mass = std::abs(climb) < kLeastClimb ? kInf : mass_falling(quantity, axis, frame);
    if (mass < least / 10) std::tie(best, least) = std::pair(axis, mass);
  }
  return best;
}

}  // namespace bayes
