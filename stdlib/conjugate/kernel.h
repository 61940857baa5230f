#pragma once

#include <array>
#include <optional>

#include "stdlib/expr/expr.h"

namespace bayes {

/// A log likelihood as a function of one unknown x, with coefficients that are free of it:
///
///     constant + linear x + square x^2 + reciprocal / x + log log(x) + log1m log(1 - x)
struct Kernel {
  Expr constant = 0.0;
  Expr linear = 0.0;
  Expr square = 0.0;
  Expr reciprocal = 0.0;
  Expr log = 0.0;
  Expr log1m = 0.0;
  /// The likelihood is 0 below this. Only a prior without atoms may ignore whether it is 0 there too.
  Expr lower = -kInf;

  using Term = Expr Kernel::*;
  static constexpr std::array<Term, 6> kTerms = {&Kernel::constant,   &Kernel::linear, &Kernel::square,
                                                 &Kernel::reciprocal, &Kernel::log,    &Kernel::log1m};

  /// Whether every term but the constant and those listed is 0.
  [[nodiscard]] bool has_only(std::initializer_list<Term> terms) const;
  [[nodiscard]] Expr at(const Expr& x) const;
};

/// Reads the kernel off a formula's algebra, however it is spelt. `leaf` is the unknown.
std::optional<Kernel> match_kernel(const Expr& log_likelihood, const Expr& leaf);

/// coefficient * x^power
struct Monomial {
  Expr coefficient;
  double power;
};

std::optional<Monomial> match_monomial(const Expr& formula, const Expr& leaf);

}  // namespace bayes
