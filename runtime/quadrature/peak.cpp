// Differences are taken along a basis that whitens the last Hessian, so scaling and correlation do no harm.

#include "runtime/quadrature/peak.h"

#include <array>
#include <numeric>

#include "runtime/quadrature/dense.h"
#include "stdlib/math/estimate.h"
#include "stdlib/math/special.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

constexpr int kMostIterations = 150;
constexpr double kBroadStep = 0.8;
constexpr std::array kStepFactors = {1.0, 0.5, 2.0, 0.2, 5.0, 0.03, 25.0, 1e-3};

/// So many points are evaluated together at most, unless one climb wants more.
constexpr std::size_t kMostPointsInStep = 256;

std::size_t stencil_size(std::size_t n) { return n * (n + 3) / 2; }

/// It asks for values a batch at a time, so that several can share a call of the function.
class Climber {
 public:
  Climber(std::span<const double> start, std::span<const Peak> known)
      : n_(start.size()), known_(known), x_(start.begin(), start.end()), basis_(n_ * n_), points_(x_) {
    for (std::size_t j = 0; j < n_; ++j) basis_[j * n_ + j] = 0.1 * std::max(1.0, 1e-4 * std::abs(x_[j]));
  }

  /// How many points it wants values at, which is 0 once the climb is over, and one coordinate of them.
  [[nodiscard]] std::size_t wanted() const { return wanted_; }
  [[nodiscard]] std::span<const double> coordinate(std::size_t k) const {
    return std::span(points_).subspan(k * wanted_, wanted_);
  }

  void take(std::span<double> values) {
    switch (stage_) {
      case Stage::Start: height_ = values[0]; return begin_iteration();
      case Stage::Stencil:
        if (!measure(values)) return begin_iteration();
        is_settled_ = whiten(4);
        return want_steps(Stage::Steps);
      case Stage::Steps: return advance(values) ? end_iteration(true) : want_steps(Stage::ShortSteps);
      case Stage::ShortSteps: return end_iteration(advance(values));
    }
  }

  [[nodiscard]] Peak peak() const {
    return {x_, std::isnan(height_) ? -kInf : height_, covariance(), converged_};
  }

  Peak broaden(const BatchFunction& f, const Matrix& covariance_before) {
    std::vector<double> values;
    const auto evaluate = [&] {
      values.resize(wanted_);
      f(points_.data(), wanted_, values.data());
      return std::span(values);
    };
    const auto measures = [&](double h) {
      want_stencil(h);
      return measure(evaluate());
    };
    height_ = evaluate()[0];
    basis_ = cholesky(covariance_before, n_).value_or(basis_);
    for (int iteration = 0; iteration < 16; ++iteration) {
      if (!measures(-kBroadStep)) continue;
      // The mixed differences are one-sided, so both sides are averaged.
      const Matrix one_side = curvature_;
      if (!measures(kBroadStep)) continue;
      for (std::size_t k = 0; k < one_side.size(); ++k)
        curvature_[k] = (curvature_[k] + one_side[k]) / 2 + (k % (n_ + 1) == 0 ? 0.05 : 0);
      if (whiten(1.5)) break;
      for (const Stage stage : {Stage::Steps, Stage::ShortSteps}) {
        want_steps(stage);
        if (advance(evaluate())) break;
      }
    }
    return {x_, height_, covariance(), true};
  }

 private:
  enum class Stage : std::uint8_t { Start, Stencil, Steps, ShortSteps };

  void begin_iteration() {
    wanted_ = 0;
    if (iterations_++ < kMostIterations && std::isfinite(height_) && !converged_)
      want_stencil(std::max(0.01, std::sqrt(1e5 * kEpsilon * std::abs(height_))));
  }

  void end_iteration(bool moved) {
    wanted_ = 0;
    const double decrement = std::inner_product(gradient_.begin(), gradient_.end(), gradient_.begin(), 0.0);
    converged_ = is_settled_ && decrement < (moved ? 1e-4 : 1e-2);
    if (!moved && ++stalls_ > 8) return;
    const auto is_near = [&](const Peak& peak) {
      return height_ <= peak.height + 1e-3 && distance_from(peak, x_) < kSamePeak;
    };
    if (std::ranges::none_of(known_, is_near)) return begin_iteration();
    height_ = -kInf;
    converged_ = false;
  }

  double* want(Stage stage, std::size_t count) {
    stage_ = stage;
    wanted_ = count;
    points_.resize(n_ * count);
    return points_.data();
  }

  [[nodiscard]] Matrix covariance() const {
    Matrix product(n_ * n_);
    for (std::size_t i = 0; i < n_; ++i) {
      for (std::size_t j = 0; j < n_; ++j) {
        product[i * n_ + j] = std::inner_product(&basis_[i * n_], &basis_[i * n_] + n_, &basis_[j * n_], 0.0);
      }
    }
    return product;
  }

  void want_stencil(double h) {
    stencil_step_ = h;
    double* out = want(Stage::Stencil, stencil_size(n_));
    for (std::size_t k = 0; k < n_; ++k) {
      const double* along = &basis_[k * n_];
      for (std::size_t i = 0; i < n_; ++i) {
        *out++ = x_[k] + h * along[i];
        *out++ = x_[k] - h * along[i];
      }
      for (std::size_t i = 0; i < n_; ++i) {
        for (std::size_t j = 0; j < i; ++j) *out++ = x_[k] + h * (along[i] + along[j]);
      }
    }
  }

  /// Fills the gradient and minus the Hessian, or shortens the directions that overshoot and returns false.
  bool measure(std::span<double> rise) {
    const double h = stencil_step_;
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

  /// Several multiples of the Newton step.
  void want_steps(Stage stage) {
    const double shrink = stage == Stage::Steps ? 1 : 1e-5;
    double* out = want(stage, kStepFactors.size());
    for (std::size_t k = 0; k < n_; ++k) {
      const double step =
          shrink * std::inner_product(gradient_.begin(), gradient_.end(), &basis_[k * n_], 0.0);
      for (const double factor : kStepFactors) *out++ = x_[k] + factor * step;
    }
  }

  /// Moves to the best of them, if it is higher.
  bool advance(std::span<double> values) {
    for (double& value : values) value = std::isfinite(value) ? value : -kInf;
    const std::size_t best = std::ranges::max_element(values) - values.begin();
    if (values[best] <= height_) return false;
    height_ = values[best];
    for (std::size_t k = 0; k < n_; ++k) x_[k] = coordinate(k)[best];
    return true;
  }

  std::size_t n_;
  std::span<const Peak> known_;
  std::vector<double> x_;
  Matrix basis_;
  double height_ = 0;
  std::vector<double> gradient_;
  Matrix curvature_;
  Stage stage_ = Stage::Start;
  std::size_t wanted_ = 1;
  std::vector<double> points_;
  double stencil_step_ = 0;
  bool is_settled_ = false;
  bool converged_ = false;
  int iterations_ = 0;
  int stalls_ = 0;
};

void climb_in_step(const BatchFunction& f, std::size_t dimension, std::span<Climber> climbers) {
  std::vector<double> points;
  std::vector<double> values;
  while (true) {
    points.clear();
    for (std::size_t k = 0; k < dimension; ++k) {
      for (const Climber& climber : climbers) {
        const auto own = climber.coordinate(k);
        points.insert(points.end(), own.begin(), own.end());
      }
    }
    values.resize(std::transform_reduce(climbers.begin(), climbers.end(), std::size_t{0}, std::plus<>(),
                                        std::mem_fn(&Climber::wanted)));
    if (values.empty()) return;
    f(points.data(), values.size(), values.data());
    for (std::size_t taken = 0; Climber & climber : climbers) {
      const std::size_t count = climber.wanted();
      if (count > 0) climber.take(std::span(values).subspan(taken, count));
      taken += count;
    }
  }
}

}  // namespace

std::vector<Peak> climb_from_each(const BatchFunction& f, std::span<const std::vector<double>> starts,
                                  std::span<const Peak> known) {
  if (starts.empty()) return {};
  std::vector<Climber> climbers;
  climbers.reserve(starts.size());
  for (const std::vector<double>& start : starts) climbers.emplace_back(start, known);
  const std::size_t n = starts[0].size();
  const std::size_t together = std::max<std::size_t>(kMostPointsInStep / (stencil_size(n) + 1), 1);
  parallel_for((starts.size() + together - 1) / together, [&](std::size_t i) {
    const auto rest = std::span(climbers).subspan(i * together);
    climb_in_step(f, n, rest.first(std::min(together, rest.size())));
  });
  std::vector<Peak> peaks;
  std::ranges::transform(climbers, std::back_inserter(peaks), &Climber::peak);
  return peaks;
}

Peak climb(const BatchFunction& f, const std::vector<double>& start) {
  return std::move(climb_from_each(f, {&start, 1}, {})[0]);
}

Peak broadened(const BatchFunction& f, const Peak& peak) {
  return Climber(peak.point, {}).broaden(f, peak.covariance);
}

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
