// A search from the posterior's medians finds the peak, and Newton's method on the exact gradient finishes
// it.

#include "runtime/report/likelihood_peak.h"

#include <fmt/core.h>

#include <Eigen/Cholesky>

#include "runtime/marginal/intervals.h"
#include "runtime/quadrature/peak_search.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"
#include "stdlib/expr/tape.h"
#include "stdlib/work/budget.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

using Vector = Eigen::VectorXd;
using SquareMatrix = Eigen::MatrixXd;

constexpr std::size_t kMaxParameters = 200;

Expr element(const Model& model, VarId id) {
  const Variable& owner = model.owner(id);
  return owner.expr().row(id - owner.first);
}

[[noreturn]] void refuse_irregular() {
  throw Refusal(
      "the likelihood has no smooth maximum inside the parameters' range, so there is no normal "
      "approximation",
      "the maximum likelihood estimate is on a boundary, at infinity, on a kink or not unique; "
      "`report summary` needs no such approximation");
}

std::vector<Expr> gradient_of(const Expr& f, std::span<const VarId> ids) {
  std::vector<Expr> gradient;
  for (const VarId id : ids) gradient.push_back(derivative(f, id));
  return gradient;
}

class LogLikelihood {
 public:
  LogLikelihood(const Expr& formula, std::span<const VarId> ids, std::vector<Bounds> bounds)
      : value_(std::span(&formula, 1), ids),
        gradient_(gradient_of(formula, ids), ids),
        bounds_(std::move(bounds)) {}

  void at_points(const double* points, std::size_t count, double* values) const {
    checkpoint();
    value_.run(points, count, count, values);
    for (std::size_t j = 0; j < bounds_.size(); ++j) {
      for (std::size_t i = 0; i < count; ++i) {
        const double x = points[j * count + i];
        if (!(x > bounds_[j].lower && x < bounds_[j].upper)) values[i] = -kInf;
      }
    }
  }

  [[nodiscard]] double at(const Vector& x) const {
    double value = 0;
    at_points(x.data(), 1, &value);
    return value;
  }

  [[nodiscard]] Vector gradient(const Vector& x) const {
    checkpoint();
    Vector result(x.size());
    gradient_.run(x.data(), 1, 1, result.data());
    return result;
  }

  /// The inverse of minus the Hessian, by fourth-order differences of the gradient.
  [[nodiscard]] SquareMatrix covariance(const Vector& x, const Vector& steps) const {
    SquareMatrix information(x.size(), x.size());
    for (Eigen::Index j = 0; j < x.size(); ++j) {
      const auto slope = [&](double step) -> Vector {
        const Vector right = x + step * Vector::Unit(x.size(), j);
        const Vector left = x - step * Vector::Unit(x.size(), j);
        return (gradient(left) - gradient(right)) / (right[j] - left[j]);
      };
      information.col(j) = (4 * slope(steps[j]) - slope(2 * steps[j])) / 3;
    }
    const Eigen::LLT<SquareMatrix> factor(information);
    if (!information.allFinite() || factor.info() != Eigen::Success) refuse_irregular();
    return factor.solve(SquareMatrix::Identity(x.size(), x.size()));
  }

  /// Whether a short way out along each parameter's profile, the fall is about what the curvature says.
  [[nodiscard]] bool is_quadratic(const Vector& x, const SquareMatrix& covariance) const {
    constexpr double kDistance = 0.02;
    const double top = at(x);
    for (Eigen::Index j = 0; j < x.size(); ++j) {
      const Vector move = covariance.col(j) * (kDistance / std::sqrt(covariance(j, j)));
      for (const double side : {-1.0, 1.0}) {
        const double ratio = (top - at(x + side * move)) / (0.5 * kDistance * kDistance);
        if (!(ratio > 0.5 && ratio < 2)) return false;
      }
    }
    return true;
  }

 private:
  Tape value_;
  Tape gradient_;
  std::vector<Bounds> bounds_;
};

std::map<VarId, Expr> last_shares_of(const Model& model, std::span<const VarId> used) {
  std::map<VarId, Expr> shares;
  for (const auto& variable : model.variables) {
    const VarId last = variable->first + static_cast<VarId>(variable->size) - 1;
    const auto count =
        std::ranges::count_if(used, [&](VarId id) { return id >= variable->first && id <= last; });
    if (!variable->distribution.is("Dirichlet") || static_cast<std::size_t>(count) < variable->size) continue;
    Expr rest = 1.0;
    for (VarId id = variable->first; id < last; ++id) rest = rest - element(model, id);
    shares.emplace(last, rest);
  }
  return shares;
}

std::vector<double> starting_point(const Posterior& posterior, std::span<const VarId> ids) {
  if (ids.empty()) throw Refusal("the likelihood has no unknown parameter to estimate");
  if (ids.size() > kMaxParameters) {
    throw Refusal(fmt::format("the likelihood has {} parameters, and `report normal` takes at most {}",
                              ids.size(), kMaxParameters));
  }
  std::vector<double> start;
  for (const VarId id : ids) {
    const Variable& owner = posterior.model().owner(id);
    if (owner.distribution.discrete()) {
      throw Refusal(fmt::format("{} is discrete, so the likelihood has no normal approximation", owner.name));
    }
    const Expr parameter = element(posterior.model(), id);
    start.push_back(owner.distribution.joint_size() > 0 ? posterior.expectation(parameter).value
                                                        : posterior.marginal(parameter)->quantile(0.5).value);
  }
  return start;
}

/// The likelihood may have a higher peak than the one that the prior favours.
Peak highest_beside(Peak peak, const Expr& formula, std::span<const VarId> ids,
                    std::span<const Bounds> bounds) {
  constexpr std::size_t kMostSearched = 6;
  if (ids.size() > kMostSearched || !peak.converged) return peak;
  std::vector<Axis> axes;
  Expr inside = 1.0;
  for (std::size_t j = 0; j < ids.size(); ++j) {
    axes.push_back(
        {.id = ids[j], .centre = peak.point[j], .spread = std::sqrt(peak.covariance[j * ids.size() + j])});
    const Expr x = Expr::variable(ids[j], Bounds::open(-kInf, kInf));
    inside = both(inside, both(less(bounds[j].lower, x), less(x, bounds[j].upper)));
  }
  for (Peak& other : find_peaks(Integrand(select(inside, formula, -kInf), std::move(axes)), peak.point)) {
    if (other.converged && other.height > peak.height + 1e-3) peak = std::move(other);
  }
  return peak;
}

}  // namespace

LikelihoodPeak::LikelihoodPeak(const Posterior& posterior) {
  const Expr whole = posterior.log_likelihood();
  last_shares_ = last_shares_of(posterior.model(), variables_of(whole));
  const Expr formula = freed(whole);
  ids_ = variables_of(formula);
  const std::vector<double> start = starting_point(posterior, ids_);
  std::vector<Bounds> bounds;
  for (const VarId id : ids_) bounds.push_back(element(posterior.model(), id).bounds());
  const LogLikelihood likelihood(formula, ids_, bounds);
  const auto height = [&](const double* x, std::size_t count, double* out) {
    likelihood.at_points(x, count, out);
  };
  const Peak peak = highest_beside(climb(height, start), formula, ids_, bounds);
  const auto size = static_cast<Eigen::Index>(ids_.size());
  if (peak.covariance.size() != ids_.size() * ids_.size()) refuse_irregular();

  Vector x = Vector::Map(peak.point.data(), size);
  SquareMatrix covariance = SquareMatrix::Map(peak.covariance.data(), size, size);
  Vector steps;
  Vector move;
  for (int round = 0; round < 4; ++round) {
    // A parameter's sd with the others held fixed is the scale on which the gradient bends.
    steps = 2e-3 *
            covariance.llt().solve(SquareMatrix::Identity(size, size)).diagonal().cwiseInverse().cwiseSqrt();
    covariance = likelihood.covariance(x, steps);
    move = covariance * likelihood.gradient(x);
    x += move;
  }
  const Vector se = covariance.diagonal().cwiseSqrt();
  if (!(move.cwiseQuotient(se).norm() < 1e-4) || !likelihood.is_quadratic(x, covariance)) refuse_irregular();
  const Vector left = covariance * likelihood.gradient(x);
  for (Eigen::Index j = 0; j < size; ++j) {
    point_.push_back(
        {x[j], std::abs(move[j]) + std::abs(left[j]) + 16 * kEpsilon * (std::abs(x[j]) + se[j])});
  }
  for (const Expr& assumption : posterior.model().assumptions) {
    for (const Expr& condition : conjuncts(assumption)) {
      if (determines(condition) && at_peak(freed(condition)).value == 0) refuse_irregular();
    }
  }
  const SquareMatrix coarse = likelihood.covariance(x, 2 * steps);
  covariance_.assign(covariance.data(), covariance.data() + covariance.size());
  coarse_covariance_.assign(coarse.data(), coarse.data() + coarse.size());
}

Expr LikelihoodPeak::freed(const Expr& q) const {
  if (last_shares_.empty()) return q;
  return substitute(q, [&](VarId id) {
    return last_shares_.contains(id) ? std::optional(last_shares_.at(id)) : std::nullopt;
  });
}

Estimate LikelihoodPeak::at_peak(const Expr& formula) const {
  const auto value_of = [&](VarId id) {
    return std::optional<Expr>(point_[std::ranges::lower_bound(ids_, id) - ids_.begin()]);
  };
  return substitute(formula, value_of).estimate();
}

bool LikelihoodPeak::determines(const Expr& q) const {
  return !q.is_constant() && std::ranges::includes(ids_, variables_of(freed(q)));
}

LikelihoodPeak::Approximation LikelihoodPeak::delta_method(const Expr& q) const {
  std::vector<Estimate> slopes;
  for (const Expr& slope : gradient_of(freed(q), ids_)) slopes.push_back(at_peak(slope));
  const auto se_from = [&](const std::vector<double>& covariance) {
    Estimate variance;
    for (std::size_t i = 0; i < covariance.size(); ++i) {
      variance = variance + slopes[i / slopes.size()] * Estimate{covariance[i]} * slopes[i % slopes.size()];
    }
    return sqrt(variance);
  };
  Estimate se = se_from(covariance_);
  // Two steps show the truncation error. Rounding enters each difference at about epsilon over the step.
  se.error += 2 * std::abs(se.value - se_from(coarse_covariance_).value) + 1e4 * kEpsilon * se.value;
  return {at_peak(freed(q)), se};
}

}  // namespace bayes
