#pragma once

#include <optional>

#include "runtime/infer/posterior.h"

namespace bayes {

/// P(...), E(...) and the rest, about scalar quantities.
struct Question {
  enum class Kind {
    Probability,
    Mean,
    Variance,
    Sd,
    Median,
    Mode,
    Covariance,
    Correlation,
    Pdf,
    Cdf,
    Quantile
  };
  Kind kind = Kind::Mean;
  Expr subject;
  /// The second quantity of a covariance or a correlation.
  Expr other = 0.0;
  /// The event after the bar.
  Expr condition = 1.0;

  /// Whether the answer depends on a point: the `at` of a pdf or a cdf, or a quantile's probability.
  [[nodiscard]] bool has_point() const { return kind >= Kind::Pdf; }
};

Estimate answer(const Posterior& posterior, const Question& question, double point = 0);

/// The same of a distribution, as a formula in its arguments. Nothing if the family has no formula for it.
std::optional<Expr> answer(const Distribution& distribution, Question::Kind kind, const Expr& point);

/// The probability of an atom, or else the density.
Estimate density_or_mass(const Marginal& marginal, double x);

/// The model once the variables, in increasing order of id, are seen to have the values.
Model with_values(Model model, const Indices& ids, std::span<const double> values);

}  // namespace bayes
