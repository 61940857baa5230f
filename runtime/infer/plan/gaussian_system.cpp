// The constant is treated as a last unknown, so one factorisation L D L' of the bordered matrix gives
// everything: its last pivot is the least sum of squares, and its last row gives the means.

#include "runtime/infer/plan/gaussian_system.h"

#include <Eigen/SparseCholesky>
#include <boost/container/small_vector.hpp>
#include <optional>
#include <utility>

#include "runtime/infer/plan/gaussian_matrix.h"
#include "stdlib/expr/node.h"

namespace bayes {
namespace {

using Sparse = GaussianMatrix::Sparse;
template <class Real>
using Factorisation =
    Eigen::SimplicialLDLT<Eigen::SparseMatrix<Real>, Eigen::Upper, Eigen::NaturalOrdering<int>>;

/// A factor this small is kept and solved against, which is steadier than combining covariances.
constexpr Eigen::Index kLargestKeptFactor = 600;
constexpr double kMostRememberedBytes = 1.5e8;

/// The entries of the inverse that lie on the factor's pattern (Takahashi, Fagan and Chen 1973).
void invert_selected(const Sparse& lower, std::span<const double> pivots, std::vector<double>& diagonal,
                     std::vector<double>& below) {
  const auto n = static_cast<int>(pivots.size()) - 1;
  const int* starts = lower.outerIndexPtr();
  const int* rows = lower.innerIndexPtr();
  const double* values = lower.valuePtr();
  diagonal.assign(n, 0);
  below.assign(lower.nonZeros(), 0);
  std::vector<int> place(n + 1, -1);
  for (int j = n - 1; j >= 0; --j) {
    const int end =
        starts[j + 1] > starts[j] && rows[starts[j + 1] - 1] == n ? starts[j + 1] - 1 : starts[j + 1];
    for (int a = starts[j]; a < end; ++a) place[rows[a]] = a;
    for (int a = starts[j]; a < end; ++a) {
      const int k = rows[a];
      below[a] -= values[a] * diagonal[k];
      for (int b = starts[k]; b < starts[k + 1]; ++b) {
        const int other = place[rows[b]];
        if (other < 0) continue;
        below[other] -= values[a] * below[b];
        below[a] -= values[other] * below[b];
      }
    }
    diagonal[j] = 1 / pivots[j];
    for (int a = starts[j]; a < end; ++a) {
      diagonal[j] -= values[a] * below[a];
      place[rows[a]] = -1;
    }
  }
}

}  // namespace

struct GaussianSystem::Solution {
  Integral integral;
  /// The relative error of the pivots, and the error of the means in their own standard deviations.
  double rounding = 0;
  double drift = 0;
  std::vector<double> pivots;
  std::vector<double> means;
  /// The factor's entries if it is small, or else the inverse's.
  std::vector<double> below;
  std::vector<double> variances;
};

struct GaussianSystem::Solver {
  Solver(std::size_t unknowns, std::span<const GaussianRows> blocks, std::span<const VarId> inputs)
      : n(static_cast<int>(unknowns)), matrix(unknowns, blocks, inputs), cost(matrix.cost() + 500) {
    Sparse identity = matrix.pattern();
    identity.diagonal().setOnes();
    shape = Factorisation<double>(identity).matrixL().nestedExpression();
    for (int j = 0; j < n; ++j)
      cost += 20 + std::pow(shape.outerIndexPtr()[j + 1] - shape.outerIndexPtr()[j], 2);
  }

  /// A matrix and a factorisation that has analysed its pattern.
  template <class Real>
  struct Workspace {
    explicit Workspace(const Sparse& pattern) : matrix(pattern.cast<Real>()), means(pattern.rows(), 1) {
      factorisation.analyzePattern(matrix);
    }
    Eigen::SparseMatrix<Real> matrix;
    Factorisation<Real> factorisation;
    std::vector<Real> means;
  };

  /// Solves at each point in turn, and shows each solution to `take`.
  template <class Take>
  void factorise_each(std::span<const double> points, std::size_t count, const Take& take) const {
    const std::vector<double> outputs = matrix.tape().run(points, count);
    std::unique_lock lock(spare_lock);
    if (spare.empty()) spare.push_back(std::make_unique<Workspace<double>>(matrix.pattern()));
    std::unique_ptr<Workspace<double>> workspace = std::move(spare.back());
    spare.pop_back();
    lock.unlock();
    Solution solution;
    const auto has_moved = [&](std::size_t i) {
      for (std::size_t k = i; k < points.size(); k += count) {
        if (points[k] != points[k - 1]) return true;
      }
      return false;
    };
    for (std::size_t i = 0; i < count; ++i) {
      if (i > 0 && !has_moved(i)) {
        take(solution);
        continue;
      }
      factorise({outputs.data() + i, count}, *workspace, solution);
      // Groups that differ by far more than their own errors leave a small difference of large numbers.
      const Estimate& misfit = solution.integral.misfit;
      if (misfit.error > 1e-9 + 1e-13 * std::abs(misfit.value)) {
        Workspace<long double> wide(matrix.pattern());
        factorise({outputs.data() + i, count}, wide, solution);
      }
      take(solution);
    }
    lock.lock();
    spare.push_back(std::move(workspace));
  }

  [[nodiscard]] Solution factorise(std::span<const double> point) const {
    Solution found;
    factorise_each(point, 1, [&](Solution& solution) { found = std::move(solution); });
    return found;
  }

  /// With `below` holding the factor's entries.
  template <class Real>
  void factorise(GaussianMatrix::Outputs outputs, Workspace<Real>& workspace, Solution& solution) const {
    constexpr auto kRounding = static_cast<double>(std::numeric_limits<Real>::epsilon());
    Eigen::SparseMatrix<Real>& bordered = workspace.matrix;
    matrix.fill(outputs, bordered);
    const auto diagonal = [&](int j) -> Real& {
      return bordered.valuePtr()[bordered.outerIndexPtr()[j + 1] - 1];
    };
    const auto at_zero = static_cast<double>(diagonal(n));
    // A perfect fit would give a zero pivot, which the library takes for failure.
    const double lift = at_zero > 0 ? at_zero : 1;
    diagonal(n) += lift;
    workspace.factorisation.factorize(bordered);
    if (workspace.factorisation.info() != Eigen::Success) {
      const std::vector undefined(n + 1, kNaN);
      solution = {{{kNaN}, {kNaN}, at_zero},           0, 0, undefined, undefined,
                  std::vector(shape.nonZeros(), kNaN), {}};
      return;
    }
    const Eigen::SparseMatrix<Real>& lower = workspace.factorisation.matrixL().nestedExpression();
    const Eigen::VectorX<Real> pivots = workspace.factorisation.vectorD();
    solution.pivots.assign(pivots.begin(), pivots.end());
    solution.below.assign(lower.valuePtr(), lower.valuePtr() + lower.nonZeros());
    std::vector<Real>& means = workspace.means;
    solution.rounding = 0;
    double log_determinant = 0;
    double growth = 0;
    double magnitude = at_zero;
    for (int j = n - 1; j >= 0; --j) {
      Real mean = 0;
      for (typename Eigen::SparseMatrix<Real>::InnerIterator below(lower, j); below; ++below)
        mean -= below.value() * means[below.row()];
      means[j] = mean;
      log_determinant += std::log(solution.pivots[j]);
      const auto loss = static_cast<double>(diagonal(j) / pivots[j]);
      growth += loss;
      solution.rounding = std::max({solution.rounding, 8 * kRounding * loss, 8 * kEpsilon});
      magnitude += static_cast<double>(diagonal(j) * mean * mean);
    }
    solution.means.assign(means.begin(), means.end());
    solution.drift = std::sqrt(8 * kRounding * solution.rounding * magnitude);
    const auto misfit = static_cast<double>(pivots[n] - lift);
    solution.integral = {{misfit, 4 * std::max(kRounding * magnitude, kEpsilon * misfit)},
                         {log_determinant, 4 * (kRounding * growth + kEpsilon * std::abs(log_determinant))},
                         at_zero};
  }

  /// a' Q^-1 b from the factor.
  [[nodiscard]] double solve(const Solution& solution, const Form& a, const Form& b) const {
    boost::container::small_vector<std::array<double, 2>, 32> y(n + 1, std::array{0.0, 0.0});
    for (std::size_t k = 0; k < a.unknowns.size(); ++k)
      y[matrix.place_of(a.unknowns[k])][0] += a.coefficients[k];
    for (std::size_t k = 0; k < b.unknowns.size(); ++k)
      y[matrix.place_of(b.unknowns[k])][1] += b.coefficients[k];
    double total = 0;
    for (int j = 0; j < n; ++j) {
      if (y[j][0] == 0 && y[j][1] == 0) continue;
      total += y[j][0] * y[j][1] / solution.pivots[j];
      for (int k = shape.outerIndexPtr()[j]; k < shape.outerIndexPtr()[j + 1]; ++k) {
        for (const int side : {0, 1}) y[shape.innerIndexPtr()[k]][side] -= solution.below[k] * y[j][side];
      }
    }
    return total;
  }

  /// The same from the inverse's entries, with the total of the terms' magnitudes, if it has all that are
  /// needed.
  [[nodiscard]] std::optional<std::pair<double, double>> look_up(const Solution& solution, const Form& a,
                                                                 const Form& b) const {
    std::pair<double, double> total;
    for (std::size_t p = 0; p < a.unknowns.size(); ++p) {
      for (std::size_t q = 0; q < b.unknowns.size(); ++q) {
        const auto [column, row] =
            std::minmax({matrix.place_of(a.unknowns[p]), matrix.place_of(b.unknowns[q])});
        const int* end = shape.innerIndexPtr() + shape.outerIndexPtr()[column + 1];
        const int* found = std::lower_bound(shape.innerIndexPtr() + shape.outerIndexPtr()[column], end, row);
        if (row != column && (found == end || *found != row)) return std::nullopt;
        const double term =
            a.coefficients[p] * b.coefficients[q] *
            (row == column ? solution.variances[row] : solution.below[found - shape.innerIndexPtr()]);
        total = {total.first + term, total.second + std::abs(term)};
      }
    }
    return total;
  }

  [[nodiscard]] bool keeps_factor() const { return shape.nonZeros() <= kLargestKeptFactor; }

  int n;
  GaussianMatrix matrix;
  double cost;
  /// The pattern of the factor.
  Sparse shape;
  mutable std::mutex spare_lock;
  mutable std::vector<std::unique_ptr<Workspace<double>>> spare;
};

GaussianSystem::GaussianSystem(std::size_t unknowns, std::span<const GaussianRows> blocks,
                               std::span<const VarId> inputs)
    : solver_(std::make_unique<const Solver>(unknowns, blocks, inputs)) {}

GaussianSystem::~GaussianSystem() = default;

double GaussianSystem::cost() const { return solver_->cost; }

GaussianSystem::Integral GaussianSystem::integral(std::span<const double> point) const {
  return solver_->factorise(point).integral;
}

std::vector<GaussianSystem::Integral> GaussianSystem::integrals(std::span<const double* const> inputs,
                                                                std::size_t count) const {
  constexpr std::size_t kMostOutputs = 1 << 16;
  const std::size_t batch = kMostOutputs / (solver_->matrix.tape().output_rows() + 1) + 1;
  std::vector<Integral> found;
  for (std::size_t first = 0; first < count; first += batch) {
    const std::size_t size = std::min(batch, count - first);
    std::vector<double> points;
    for (const double* values : inputs) points.insert(points.end(), values + first, values + first + size);
    solver_->factorise_each(points, size,
                            [&](const Solution& solution) { found.push_back(solution.integral); });
  }
  return found;
}

std::shared_ptr<const GaussianSystem::Solution> GaussianSystem::solution(
    std::span<const double> point) const {
  std::uint64_t key = 0;
  for (const double x : point) key = mix(key, bits(x));
  {
    const std::lock_guard lock(lock_);
    // None is ever dropped, so threads need not contend for its count of owners.
    if (const auto found = solutions_.find(key); found != solutions_.end())
      return {std::shared_ptr<const Solution>(), found->second.get()};
    if (!latest_.empty() && latest_[key % latest_.size()].first == key)
      return latest_[key % latest_.size()].second;
  }
  auto solved = std::make_shared<Solution>(solver_->factorise(point));
  if (!solver_->keeps_factor()) {
    Sparse lower = solver_->shape;
    std::copy(solved->below.begin(), solved->below.end(), lower.valuePtr());
    invert_selected(lower, solved->pivots, solved->variances, solved->below);
    solved->pivots = {};
  }
  const double bytes = 300 + 8 * static_cast<double>(2 * solved->means.size() + solved->below.size());
  const std::lock_guard lock(lock_);
  if (bytes * static_cast<double>(solutions_.size()) < kMostRememberedBytes) {
    solutions_.emplace(key, solved);
  } else {
    latest_.resize(static_cast<std::size_t>(0.1 * kMostRememberedBytes / bytes) + 1);
    latest_[key % latest_.size()] = {key, solved};
  }
  return solved;
}

Estimate GaussianSystem::mean(std::span<const double> point, const Form& form) const {
  const auto solved = solution(point);
  Estimate total;
  for (std::size_t k = 0; k < form.unknowns.size(); ++k) {
    const int place = solver_->matrix.place_of(form.unknowns[k]);
    const double term = form.coefficients[k] * solved->means[place];
    const double variance = solver_->keeps_factor() ? 1 / solved->pivots[place] : solved->variances[place];
    total.value += term;
    total.error += solved->rounding * std::abs(term) +
                   solved->drift * std::abs(form.coefficients[k]) * std::sqrt(variance);
  }
  return total;
}

Estimate GaussianSystem::covariance(std::span<const double> point, const Form& a, const Form& b) const {
  const auto solved = solution(point);
  if (!solver_->keeps_factor()) {
    const auto found =
        a.unknowns.size() * b.unknowns.size() < 10000 ? solver_->look_up(*solved, a, b) : std::nullopt;
    if (found) return {found->first, 2 * solved->rounding * found->second};
  }
  const double value = solver_->keeps_factor() ? solver_->solve(*solved, a, b)
                                               : solver_->solve(solver_->factorise(point), a, b);
  return {value, 2 * solved->rounding * std::abs(value)};
}

}  // namespace bayes
