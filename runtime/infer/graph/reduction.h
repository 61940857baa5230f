#pragma once

#include <optional>

#include "runtime/model/model.h"

namespace bayes {

/// A model with the same posterior as another, in which unknowns have given way to what is seen of
/// them.
struct Reduction {
  struct Removed {
    std::shared_ptr<const Variable> variable;
    /// In the variables that remain. Nothing if only the model as written can tell of its rows.
    std::optional<Expr> value = {};
  };

  Model model;
  std::vector<Removed> removed;
  /// Whether an observation has another likelihood than the model gave it.
  bool changes_likelihood = false;

  /// A formula of the model as written, in this one's variables. Nothing if it needs rows that are gone.
  [[nodiscard]] std::optional<Expr> translate(const Expr& formula) const;
};

/// Nothing if no rule applies.
std::optional<Reduction> reduced(const Model& model);

// The rules. Each takes one step if it can.

/// A variable for its total takes the place of a vector that is seen only through that total, as in
/// `observe sum(y) = 12` or `observe sum(life < 50) = 4`.
std::optional<Reduction> by_total(const Model& model);

/// Counts of which each is seen only through one binomial share, as in `n[1..8] ~ Poisson(rate);
/// y ~ Binomial(n, p)`, become the share plus what it misses. Both have closed forms.
std::optional<Reduction> by_thinning(const Model& model);

/// A binomial count of true cases that is seen only through the true and false positives together, as in
/// `observe true_positives + false_positives = 80`. Their total is binomial too.
std::optional<Reduction> by_two_classes(const Model& model);

}  // namespace bayes
