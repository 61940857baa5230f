#pragma once

#include <map>

#include "runtime/infer/posterior.h"

namespace bayes {

/// The maximum likelihood estimate of the parameters that the observations name, with its curvature.
class LikelihoodPeak {
 public:
  /// Refuses a maximum that is on a boundary, at infinity, on a kink or not unique.
  explicit LikelihoodPeak(const Posterior& posterior);

  /// Whether q is a function of those parameters.
  [[nodiscard]] bool determines(const Expr& q) const;

  struct Approximation {
    Estimate mle;
    Estimate se;
  };
  [[nodiscard]] Approximation delta_method(const Expr& q) const;

 private:
  /// Writes the last share of each Dirichlet vector in terms of the others.
  [[nodiscard]] Expr freed(const Expr& q) const;
  [[nodiscard]] Estimate at_peak(const Expr& formula) const;

  std::map<VarId, Expr> last_shares_;
  std::vector<VarId> ids_;
  std::vector<Estimate> point_;
  /// The inverse of the observed information, from finite differences at two steps, row by row.
  std::vector<double> covariance_;
  std::vector<double> coarse_covariance_;
};

}  // namespace bayes
