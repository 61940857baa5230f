#include "runtime/quadrature/layout.h"

#include <algorithm>

namespace bayes {
namespace {

using Vector = std::vector<double>;

/// Orthonormal rows, of which the first lies along the unit vector, by Householder's reflection.
Matrix basis_along(Vector mirror) {
  const std::size_t n = mirror.size();
  mirror[0] += std::copysign(1.0, mirror[0]);
  Matrix basis(n * n);
  for (std::size_t k = 0; k < n * n; ++k)
    basis[k] = (k / n == k % n ? 1 : 0) - mirror[k / n] * mirror[k % n] / std::abs(mirror[0]);
  return basis;
}

}  // namespace

StandardFrame::StandardFrame(const Peak& peak, Matrix factor, const Nodes& nodes)
    : centre_(peak.point), factor_(std::move(factor)), nodes_(nodes) {}

std::optional<StandardFrame> StandardFrame::of(const Peak& peak, const Nodes& nodes) {
  auto factor = cholesky(peak.covariance, peak.point.size());
  return factor ? std::optional(StandardFrame(peak, std::move(*factor), nodes)) : std::nullopt;
}

double StandardFrame::log_unit() const {
  double total = 0;
  for (std::size_t k = 0; k < dimension(); ++k) total += std::log(factor_[k * (dimension() + 1)]);
  return total;
}

Vector StandardFrame::move(std::span<const double> z) const {
  const std::size_t n = dimension();
  Vector x(n);
  for (std::size_t k = 0; k < n * n; ++k) x[k / n] += factor_[k] * z[k % n];
  return x;
}

Vector StandardFrame::point(std::span<const double> z) const {
  Vector x = move(z);
  std::ranges::transform(x, centre_, x.begin(), std::plus<>());
  return x;
}

double StandardFrame::along_axis(const Tape& quantity, std::size_t axis, double units) const {
  Vector z(dimension());
  z[axis] = units;
  return quantity.run(point(z), 1)[0];
}

Vector StandardFrame::reach(std::span<const double> unit) const {
  const std::size_t n = dimension();
  const Matrix inverse = inverse_of_lower(factor_, n);
  Vector reached(nodes_.size());
  for (std::size_t j = 0; j < n; ++j) {
    double rate = 0;
    for (std::size_t k = 0; k < n; ++k) rate += unit[k] * inverse[k * n + j];
    for (std::size_t i = 0; i < reached.size(); ++i)
      reached[i] += rate * (nodes_.coordinate(j)[i] - centre_[j]);
  }
  return reached;
}

Ruler ruler_across(std::span<const double> distances, double step) {
  const auto [least, most] = std::ranges::minmax(distances);
  const auto last = static_cast<int>(kRulerStretch.inverse(most + 1) / step) + 1;
  Ruler ruler;
  for (int k = static_cast<int>(kRulerStretch.inverse(least - 1) / step) - 1; k <= last; ++k) {
    ruler.places.push_back(kRulerStretch.at(k * step));
    ruler.log_lengths.push_back(kRulerStretch.log_slope(k * step) + std::log(step));
  }
  return ruler;
}

Layout parallel_lines(const StandardFrame& frame, Vector unit, TransectSteps steps) {
  const std::size_t n = frame.dimension();
  const Matrix basis = basis_along(std::move(unit));
  const auto axis = [&](std::size_t k) { return std::span(basis).subspan(k * n, n); };
  const Ruler columns = ruler_across(frame.reach(axis(1)), steps.across);
  const Ruler rows = n == 3 ? ruler_across(frame.reach(axis(2)), steps.across) : Ruler{{0}, {0}};
  Layout layout{steps, ruler_across(frame.reach(axis(0)), steps.along), columns.places.size(),
                frame.log_unit()};
  if (static_cast<double>(rows.places.size() * layout.width) > Layout::kMostLines) return layout;
  for (std::size_t i = 0; i < rows.places.size() * layout.width; ++i) {
    const std::size_t row = i / layout.width;
    const std::size_t column = i % layout.width;
    Vector z(n);
    for (std::size_t k = 0; k < n; ++k)
      z[k] = axis(1)[k] * columns.places[column] + axis(n - 1)[k] * rows.places[row];
    layout.lines.push_back(
        {frame.point(z), frame.move(axis(0)), columns.log_lengths[column] + rows.log_lengths[row]});
  }
  return layout;
}

}  // namespace bayes
