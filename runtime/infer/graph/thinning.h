#pragma once

#include <optional>

#include "runtime/model/model.h"

namespace bayes {

/// A model without the unknown counts of which each is seen only through one binomial share, as in
/// `n[1..8] ~ Poisson(rate); y ~ Binomial(n, p)`. The share has a closed form, and so has what it misses.
struct Thinned {
  Model model;
  struct Count {
    std::shared_ptr<const Variable> variable;
    /// The share plus what it misses.
    Expr value;
  };
  std::vector<Count> counts;

  /// A formula of the original model, in this one's variables.
  [[nodiscard]] Expr translate(const Expr& formula) const;
};

/// Nothing if there is no such vector of counts.
std::optional<Thinned> thinned(const Model& model);

}  // namespace bayes
