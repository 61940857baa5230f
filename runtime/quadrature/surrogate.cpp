#include "runtime/quadrature/surrogate.h"

#include <array>
#include <numbers>
#include <numeric>

#include "stdlib/math/estimate.h"

namespace bayes {
namespace {

/// In standard deviations. Little of a lattice lies beyond.
constexpr double kHalfWidth = 8.5;
constexpr std::size_t kMostOrder = 20;
constexpr std::size_t kMostPoints = 2500;

double angle(std::size_t i, std::size_t order) {
  return std::numbers::pi * (static_cast<double>(i) + 0.5) / static_cast<double>(order);
}

}  // namespace

Surrogate::Surrogate(const Peak& peak, const Matrix& factor)
    : n_(peak.point.size()), centre_(peak.point), height_(peak.height), factor_(factor) {
  for (double& entry : factor_) entry *= kHalfWidth;
  inverse_ = inverse_of_lower(factor_, n_);
}

std::vector<std::vector<double>> Surrogate::interpolate(const BatchFunction& f,
                                                        std::vector<std::size_t> orders) {
  orders_ = std::move(orders);
  const std::size_t count = std::reduce(orders_.begin(), orders_.end(), std::size_t{1}, std::multiplies<>());
  std::vector<double> points(n_ * count);
  for (std::size_t j = n_, stride = 1; j-- > 0; stride *= orders_[j]) {
    for (std::size_t i = 0; i < count; ++i) {
      const double z = std::cos(angle(i / stride % orders_[j], orders_[j]));
      for (std::size_t k = j; k < n_; ++k) points[k * count + i] += factor_[k * n_ + j] * z;
      points[j * count + i] += centre_[j];
    }
  }
  coefficients_.resize(count);
  f(points.data(), count, coefficients_.data());
  for (double& value : coefficients_) value -= height_;
  for (std::size_t j = n_, stride = 1; j-- > 0; stride *= orders_[j]) {
    const std::size_t order = orders_[j];
    std::vector<double> transformed(count);
    for (std::size_t k = 0; k < order; ++k) {
      for (std::size_t m = 0; m < order; ++m) {
        const double weight = std::cos(static_cast<double>(k) * angle(m, order)) * (k == 0 ? 1 : 2) /
                              static_cast<double>(order);
        for (std::size_t block = 0; block < count; block += stride * order) {
          for (std::size_t i = block; i < block + stride; ++i)
            transformed[i + k * stride] += weight * coefficients_[i + m * stride];
        }
      }
    }
    coefficients_ = std::move(transformed);
  }
  std::vector<std::vector<double>> sizes(n_);
  for (std::size_t j = n_, stride = 1; j-- > 0; stride *= orders_[j]) {
    sizes[j].resize(orders_[j]);
    for (std::size_t i = 0; i < count; ++i)
      sizes[j][i / stride % orders_[j]] += coefficients_[i] * coefficients_[i];
    for (double& size : sizes[j]) size = std::sqrt(size);
  }
  return sizes;
}

std::optional<Surrogate> Surrogate::fit(const BatchFunction& f, const Peak& peak, double tolerance) {
  const std::size_t n = peak.point.size();
  const auto factor = cholesky(peak.covariance, n);
  if (!factor) return std::nullopt;
  Surrogate surrogate(peak, *factor);
  const double each = tolerance / static_cast<double>(n) + 4 * kEpsilon * std::abs(peak.height);
  std::vector<std::size_t> orders;
  for (std::size_t j = 0; j < n; ++j) {
    std::vector<std::size_t> along(n, 1);
    along[j] = 16;
    const std::vector<double> sizes = surrogate.interpolate(f, along)[j];
    std::size_t order = sizes.size();
    while (order > 4 && sizes[order - 1] < each) --order;
    if (order == sizes.size()) return std::nullopt;
    orders.push_back(order + 2);
  }
  for (int attempt = 0; attempt < 3; ++attempt) {
    if (std::ranges::max(orders) > kMostOrder ||
        std::reduce(orders.begin(), orders.end(), std::size_t{1}, std::multiplies<>()) > kMostPoints)
      break;
    const auto sizes = surrogate.interpolate(f, orders);
    bool suffices = true;
    surrogate.error_ = 0;
    for (std::size_t j = 0; j < n; ++j) {
      // The series falls geometrically, so its last term exceeds all those left out. Symmetry can hide that
      // one.
      const double last = std::max(sizes[j].back(), sizes[j].rbegin()[1] / 30);
      surrogate.error_ += last;
      suffices = suffices && last <= each;
      if (!(last <= each)) orders[j] += last < 30 * each ? 1 : last < 1e3 * each ? 2 : 4;
    }
    if (suffices) return surrogate;
  }
  return std::nullopt;
}

std::vector<std::size_t> Surrogate::evaluate(const double* points, std::size_t count, double* values) const {
  std::vector<std::size_t> outside;
  std::vector<double> partial(coefficients_.size());
  for (std::size_t i = 0; i < count; ++i) {
    const double* source = coefficients_.data();
    std::size_t size = coefficients_.size();
    bool is_inside = true;
    for (std::size_t j = 0; j < n_ && is_inside; ++j) {
      double z = 0;
      for (std::size_t k = 0; k <= j; ++k) z += inverse_[j * n_ + k] * (points[k * count + i] - centre_[k]);
      is_inside = std::abs(z) <= 1;
      size /= orders_[j];
      // Each axis in turn is summed out, into the start of the same buffer.
      std::array<double, 2> chebyshev = {1, z};
      if (j == 0) std::copy_n(source, size, partial.begin());
      for (std::size_t k = 1; k < orders_[j]; ++k) {
        for (std::size_t m = 0; m < size; ++m) partial[m] += chebyshev[1] * source[k * size + m];
        chebyshev = {chebyshev[1], 2 * z * chebyshev[1] - chebyshev[0]};
      }
      source = partial.data();
    }
    values[i] = partial[0] + height_;
    if (!is_inside) outside.push_back(i);
  }
  return outside;
}

}  // namespace bayes
