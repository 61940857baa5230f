#pragma once

// Pieces that several families' formulas share.

#include "stdlib/distributions/distribution.h"

namespace bayes {

/// A number with a logarithm below this is about to underflow.
inline constexpr double kLogUnderflow = -600;

/// The log density where the condition holds, and -inf elsewhere.
Expr where(const Expr& condition, const Expr& log_density);
Expr is_whole(const Expr& x);
/// An open lower end that keeps an atom on the bound.
Expr just_below(const Expr& bound);
/// Whether (lower, upper] meets the support.
Expr overlaps(const Distribution& d, const Expr& lower, const Expr& upper);
/// log(exp(large) - exp(small))
Expr log_difference(const Expr& large, const Expr& small);
/// log(1 - exp(-exp(x))), which is x itself where exp(x) underflows.
Expr log1mexp_of_exp(const Expr& x);

Expr log_sqrt_two_pi();
Expr pi();
Expr log_beta(const Expr& a, const Expr& b);
Expr log_choose(const Expr& n, const Expr& k);
/// The quantile of Cauchy(0, 1).
Expr cauchy_quantile(const Expr& p);

/// Whether a plain formula in this count or shape would lose digits, so that the deviance form is needed.
/// That form is slower and hides the algebra, so it waits longer when `point` is still unknown.
bool is_large(const Expr& count, const Expr& point);
/// log(rate^k exp(-rate) / k!) for real k, in Loader's (2000) deviance form.
Expr log_poisson_term(const Expr& k, const Expr& rate);
/// log(C(k + m, k) p^k (1 - p)^m) for real k and m, in the same form.
Expr log_binomial_term(const Expr& k, const Expr& m, const Expr& p);
/// log(C(k + m, k) B(a + k, b + m) / B(a, b)) for real k and m.
Expr log_beta_binomial_term(const Expr& k, const Expr& m, const Expr& a, const Expr& b);

/// A constant as a description shows it: in full if it is a short decimal, or else to six digits.
std::string show(const Expr& constant);
/// "[1, 2, 3]"
std::string show(std::span<const Expr> constants);

}  // namespace bayes
