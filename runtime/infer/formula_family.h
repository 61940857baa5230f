#pragma once

#include "runtime/infer/space/inner_integral.h"
#include "stdlib/distributions/distribution.h"

namespace bayes {

/// `Density` or, when discrete, `Mass`: proportional to `formula` in the variable `point`, and normalised
/// at each value of whatever else the formula uses. Refuses an infinite or zero integral.
Distribution formula_distribution(const Expr& formula, VarId point, const Expr& lower, const Expr& upper,
                                  bool discrete);

/// The functions behind such a distribution. Each takes its arguments: the two limits, then the formula's.
struct FormulaParts {
  std::string_view name;
  Expr point;
  /// The log density before normalising.
  Abstraction log_formula;
  std::shared_ptr<const InnerIntegral> log_mass;
  /// The same over the whole range alone, which may have a faster rule.
  std::shared_ptr<const Function> log_total;
  /// Null where the moments might not exist.
  std::shared_ptr<const Function> mean = {};
  std::shared_ptr<const Function> variance = {};
};

Distribution formula_distribution(FormulaParts parts, std::vector<Expr> args);

/// The probability of a window from a table of the cdf, which is kept for each value of the arguments. Its
/// error is absolute. Nothing for any other family, or for one that is discrete or has moving bounds.
std::optional<Expr> tabulated_probability(const Distribution& d, const Expr& lower, const Expr& upper);

/// Whether the tails and quantiles of a distribution each cost an integral.
bool has_costly_tails(const Distribution& d);

}  // namespace bayes
