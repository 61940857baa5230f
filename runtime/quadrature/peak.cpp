// Differences are taken along a basis that whitens the last Hessian, so scaling and correlation do no harm.

#include "runtime/quadrature/peak.h"

#include <array>
#include <numeric>

#include "runtime/quadrature/dense.h"
#include "stdlib/math/estimate.h"
#include "stdlib/math/special.h"

namespace bayes {
namespace {

constexpr int kMostIterations = 150;
constexpr double kBroadStep = 0.8;
constexpr std::array kStepFactors = {1.0, 0.5, 2.0, 0.2, 5.0, 0.03, 25.0, 1e-3};

class Climber {
 public:
  Climber(const BatchFunction& f, std::span<const double> start)
      : f_(f), n_(start.size()), x_(start.begin(), start.end()), basis_(n_ * n_) {
    for (std::size_t j = 0; j < n_; ++j) basis_[j * n_ + j] = 0.1 * std::max(1.0, 1e-4 * std::abs(x_[j]));
    f_(x_.data(), 1, &height_);
  }

  Peak run(std::span<const Peak> known) {
    bool converged = false;
    for (int iteration = 0; iteration < kMostIterations && std::isfinite(height_) && !converged;
         ++iteration) {
      if (!measure(std::max(0.01, std::sqrt(1e5 * kEpsilon * std::abs(height_))))) continue;
      const bool settled = whiten(4);
      const double decrement = std::inner_product(gradient_.begin(), gradient_.end(), gradient_.begin(), 0.0);
      const bool moved = advance();
      converged = settled && decrement < (moved ? 1e-4 : 1e-2);
      if (!moved && ++stalls_ > 8) break;
      const auto is_near = [&](const Peak& peak) {
        return height_ <= peak.height + 1e-3 && distance_from(peak, x_) < kSamePeak;
      };
      if (std::any_of(known.begin(), known.end(), is_near)) return {x_, -kInf, covariance(), false};
    }
    return {x_, std::isnan(height_) ? -kInf : height_, covariance(), converged};
  }

  Peak broaden(const Peak& peak) {
    basis_ = cholesky(peak.covariance, n_).value_or(basis_);
    for (int iteration = 0; iteration < 16; ++iteration) {
      if (!measure(-kBroadStep)) continue;
      // The mixed differences are one-sided, so both sides are averaged.
      const Matrix one_side = curvature_;
      if (!measure(kBroadStep)) continue;
      for (std::size_t k = 0; k < one_side.size(); ++k)
        curvature_[k] = (curvature_[k] + one_side[k]) / 2 + (k % (n_ + 1) == 0 ? 0.05 : 0);
      if (whiten(1.5)) break;
      advance();
    }
    return {x_, height_, covariance(), true};
  }

 private:
  [[nodiscard]] Matrix covariance() const {
    Matrix product(n_ * n_);
    for (std::size_t i = 0; i < n_; ++i) {
      for (std::size_t j = 0; j < n_; ++j) {
        product[i * n_ + j] = std::inner_product(&basis_[i * n_], &basis_[i * n_] + n_, &basis_[j * n_], 0.0);
      }
    }
    return product;
  }

  /// Fills the gradient and minus the Hessian, or shortens the directions that overshoot and returns false.
  bool measure(double h) {
    const std::size_t count = n_ * (n_ + 3) / 2;
    std::vector<double> points(n_ * count);
    for (std::size_t k = 0; k < n_; ++k) {
      double* out = &points[k * count];
      const double* along = &basis_[k * n_];
      for (std::size_t i = 0; i < n_; ++i) {
        *out++ = x_[k] + h * along[i];
        *out++ = x_[k] - h * along[i];
      }
      for (std::size_t i = 0; i < n_; ++i) {
        for (std::size_t j = 0; j < i; ++j) *out++ = x_[k] + h * (along[i] + along[j]);
      }
    }
    std::vector<double> rise(count);
    f_(points.data(), count, rise.data());
    for (double& value : rise) value -= height_;

    gradient_.assign(n_, 0);
    curvature_.assign(n_ * n_, 0);
    std::vector<bool> overshoots(n_);
    const double* mixed = rise.data() + 2 * n_;
    for (std::size_t i = 0; i < n_; ++i) {
      gradient_[i] = (rise[2 * i] - rise[2 * i + 1]) / (2 * h);
      curvature_[i * n_ + i] = -(rise[2 * i] + rise[2 * i + 1]) / (h * h);
      overshoots[i] = !(std::abs(curvature_[i * n_ + i]) < 1e30);
      for (std::size_t j = 0; j < i; ++j) {
        curvature_[i * n_ + j] = curvature_[j * n_ + i] = (rise[2 * i] + rise[2 * j] - *mixed++) / (h * h);
        if (!std::isfinite(curvature_[i * n_ + j]) && !overshoots[j]) overshoots[i] = true;
      }
    }
    for (std::size_t k = 0; k < n_ * n_; ++k) basis_[k] *= overshoots[k % n_] ? 0.03 : 1;
    return std::none_of(overshoots.begin(), overshoots.end(), [](bool is) { return is; });
  }

  /// Rescales the basis to unit curvature. True if it had that already, to within the given factor.
  bool whiten(double factor) {
    const Eigensystem system = eigensystem(curvature_, n_);
    Matrix basis(n_ * n_);
    std::vector<double> gradient(n_);
    bool settled = true;
    for (std::size_t j = 0; j < n_; ++j) {
      const double curvature = system.values[j];
      settled = settled && curvature > 1 / factor && curvature < factor;
      const double scale = 1 / std::sqrt(std::max({std::abs(curvature), 1e-3, 1e-8 * system.values.back()}));
      for (std::size_t k = 0; k < n_; ++k) {
        const double weight = system.vectors[k * n_ + j] * scale;
        gradient[j] += gradient_[k] * weight;
        for (std::size_t i = 0; i < n_; ++i) basis[i * n_ + j] += basis_[i * n_ + k] * weight;
      }
      // At a saddle the gradient vanishes, and only a push finds the way up.
      if (curvature < 0 && std::abs(gradient[j]) < 0.1) gradient[j] = std::copysign(0.1, gradient[j]);
    }
    basis_ = std::move(basis);
    gradient_ = std::move(gradient);
    return settled;
  }

  /// Moves to the best of several multiples of the Newton step.
  bool advance() {
    constexpr std::size_t kCount = kStepFactors.size();
    std::vector<double> points(n_ * kCount);
    std::array<double, kCount> values{};
    for (const double shrink : {1.0, 1e-5}) {
      for (std::size_t k = 0; k < n_; ++k) {
        const double step =
            shrink * std::inner_product(gradient_.begin(), gradient_.end(), &basis_[k * n_], 0.0);
        for (std::size_t i = 0; i < kCount; ++i) points[k * kCount + i] = x_[k] + kStepFactors[i] * step;
      }
      f_(points.data(), kCount, values.data());
      for (double& value : values) value = std::isfinite(value) ? value : -kInf;
      const std::size_t best = std::max_element(values.begin(), values.end()) - values.begin();
      if (values[best] <= height_) continue;
      height_ = values[best];
      for (std::size_t k = 0; k < n_; ++k) x_[k] = points[k * kCount + best];
      return true;
    }
    return false;
  }

  const BatchFunction& f_;
  std::size_t n_;
  std::vector<double> x_;
  Matrix basis_;
  double height_ = 0;
  std::vector<double> gradient_;
  Matrix curvature_;
  int stalls_ = 0;
};

}  // namespace

Peak climb(const BatchFunction& f, std::span<const double> start, std::span<const Peak> known) {
  return Climber(f, start).run(known);
}

Peak broadened(const BatchFunction& f, const Peak& peak) { return Climber(f, peak.point).broaden(peak); }

double distance_from(const Peak& peak, std::span<const double> point) {
  const std::size_t n = point.size();
  const auto factor = cholesky(peak.covariance, n);
  if (!factor) return kInf;
  std::vector<double> z(n);
  for (std::size_t i = 0; i < n; ++i) {
    const double* row = &(*factor)[i * n];
    z[i] = (point[i] - peak.point[i] - std::inner_product(row, row + i, z.begin(), 0.0)) / row[i];
  }
  return std::sqrt(std::inner_product(z.begin(), z.end(), z.begin(), 0.0));
}

double laplace_log_mass(const Peak& peak) {
  const std::size_t n = peak.point.size();
  const auto factor = cholesky(peak.covariance, n);
  double log_mass = peak.height;
  for (std::size_t i = 0; factor && i < n; ++i) log_mass += kLogSqrtTwoPi + std::log((*factor)[i * n + i]);
  return log_mass;
}

}  // namespace bayes
