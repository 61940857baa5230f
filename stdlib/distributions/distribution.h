#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stdlib/expr/expr.h"
#include "stdlib/math/tails.h"

namespace bayes {

class Family;

/// Inclusive ends.
struct Support {
  Expr lower;
  Expr upper;
};

/// A condition on the arguments, with the words for its failure: "sd" "must be positive".
struct Requirement {
  Expr holds;
  std::string_view parameter;
  std::string_view wording;
  Expr value;
};

/// A family with its arguments, which may be random and may differ by row.
///
/// `args` follows the family's first parameterisation: Normal(var=v) is stored as {mean, sqrt(v)}.
/// Categorical: k weights, then k constant values. Dirichlet: k alphas. Multinomial: n, then k probabilities.
/// Mixture: k weights (not normalised) and k parts. Truncated: {lower, upper} and one part.
struct Distribution {
  const Family* family = nullptr;
  std::vector<Expr> args;
  std::vector<Distribution> parts = {};
  /// What a family needs beyond its arguments, such as the formula of a Density.
  std::shared_ptr<const void> payload = {};

  [[nodiscard]] bool is(std::string_view family_name) const;
  /// The number of rows of the arguments.
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] bool is_constant() const;
  [[nodiscard]] std::uint64_t hash() const;
  /// The same family with every argument, in the parts too, passed through f.
  [[nodiscard]] Distribution map(const std::function<Expr(const Expr&)>& f) const;
  void for_each_arg(const std::function<void(const Expr&)>& f) const;

  /// No continuous part: integers, or a Categorical's values, or Points.
  [[nodiscard]] bool discrete() const;
  /// Some atoms, as in a Mixture with a Point.
  [[nodiscard]] bool has_atoms() const;
  [[nodiscard]] Support support() const;
  /// Bounds for a variable with this distribution, whatever its arguments turn out to be.
  [[nodiscard]] Bounds bounds() const;
  [[nodiscard]] std::vector<Requirement> requirements() const;

  /// The log density, or the log probability at an atom; -inf outside the support.
  [[nodiscard]] Expr log_pdf(const Expr& x) const;
  /// log P(X <= x) and log P(X > x), for any real x.
  [[nodiscard]] Expr log_cdf(const Expr& x) const;
  [[nodiscard]] Expr log_sf(const Expr& x) const;
  /// log P(lower < X <= upper), from whichever tail keeps more digits.
  [[nodiscard]] Expr log_between(const Expr& lower, const Expr& upper) const;
  /// The log probability of the rest, where lower <= upper.
  [[nodiscard]] Expr log_outside(const Expr& lower, const Expr& upper) const;
  /// The smallest x whose cdf reaches p.
  [[nodiscard]] Expr quantile(const Expr& p) const;
  /// Nothing without a closed form. inf or NaN, by a `select` on the arguments, where it does not exist.
  [[nodiscard]] std::optional<Expr> mean() const;
  [[nodiscard]] std::optional<Expr> variance() const;

  /// For a vector distribution, the number of elements; otherwise 0. It has only the two members below.
  [[nodiscard]] std::size_t joint_size() const;
  [[nodiscard]] Expr joint_log_pdf(std::span<const Expr> x) const;

  /// "Beta(a=9, b=5)". The arguments are constants of size 1.
  [[nodiscard]] std::string describe() const;
};

/// A distribution of the catalogue from arguments already in stored order: make("Beta", {a, b}).
Distribution make(std::string_view family_name, std::vector<Expr> args, std::vector<Distribution> parts = {});

}  // namespace bayes
