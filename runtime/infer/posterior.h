#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/marginal/marginal.h"
#include "runtime/model/model.h"

namespace bayes {

/// For a number that took `dimension` dimensions of numerical integration.
inline double tolerance_for(std::optional<double> requested, int dimension) {
  return requested.value_or(is_sampled(dimension) ? 1e-2 : 1e-6);
}

/// How a variable or a block of them is integrated, and why.
struct PlanStep {
  std::string name;
  std::string method;
  std::string reason;
};

/// The predictive accuracy of one observation, or of `count` identical ones.
struct Pointwise {
  double count = 1;
  /// log E[p(y | theta)], and the mean and variance of log p(y | theta).
  Estimate log_mean;
  Estimate mean_log;
  Estimate variance_log;
  /// log p(y | all the other observations).
  Estimate left_out;
  /// log_mean - left_out, whose errors largely cancel when both come from the same nodes.
  Estimate optimism;

  void set_left_out(Estimate refitted) {
    left_out = refitted;
    optimism = log_mean - refitted;
  }
};

/// Fitted components, shared among the posteriors of related models. Thread-safe and bounded in size.
/// A fit may hold a posterior, so posteriors do not own it.
class FitCache;
std::shared_ptr<FitCache> make_fit_cache();

/// Answers questions about a model given its observations. Work is done on first need and remembered.
/// Thread-safe and cheap to copy. Each expression has size 1; an observed variable stands for its value.
/// Throws Refusal when the data are impossible or no trustworthy answer is in reach.
class Posterior {
 public:
  explicit Posterior(Model model, std::optional<double> tolerance = {}, std::weak_ptr<FitCache> cache = {});

  [[nodiscard]] const Model& model() const;
  [[nodiscard]] std::optional<double> tolerance() const;
  /// The posterior of another model, with the same tolerance and cache.
  [[nodiscard]] Posterior of(Model other) const;

  [[nodiscard]] Estimate log_evidence() const;
  /// A moment that does not exist is infinite or NaN.
  [[nodiscard]] Estimate expectation(const Expr& q) const;
  [[nodiscard]] Estimate variance(const Expr& q) const;
  [[nodiscard]] Estimate covariance(const Expr& q, const Expr& r) const;
  [[nodiscard]] Estimate probability(const Expr& event) const;
  [[nodiscard]] MarginalPtr marginal(const Expr& q) const;
  /// The joint density of two continuous quantities at (xs[i], ys[j]), in [j * xs.size() + i], for a picture.
  [[nodiscard]] std::vector<double> joint_density(const Expr& x, const Expr& y, std::span<const double> xs,
                                                  std::span<const double> ys) const;
  /// `left_out` is filled only when asked for.
  [[nodiscard]] std::vector<Pointwise> pointwise(bool leave_out) const;
  /// The log likelihood of all observations as a formula in the unobserved variables that they name.
  [[nodiscard]] Expr log_likelihood() const;
  [[nodiscard]] std::vector<PlanStep> plan() const;

  struct State;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace bayes
