#pragma once

#include "stdlib/expr/expr.h"

namespace bayes {

/// A constant plus multiples of distinct formulas.
struct Combination {
  struct Term {
    Expr atom;
    Estimate coefficient;
  };

  /// Takes apart sums, differences and constant multiples, and merges terms that are alike.
  void add(const Expr& x, Estimate coefficient = {1});
  [[nodiscard]] Expr formula() const;

  std::vector<Term> terms;
  Expr constant = 0.0;
  bool has_merged = false;
};

}  // namespace bayes
