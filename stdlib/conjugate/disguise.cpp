// A Density or Mass that spells out a known family needs no integral to normalise it.

#include "stdlib/conjugate/disguise.h"

#include <utility>

#include "stdlib/conjugate/kernel.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"

namespace bayes {
namespace {

/// A logarithm as a kernel, and the terms that no kernel has.
struct Terms {
  Kernel kernel;
  std::vector<Expr> others;
};

std::optional<Terms> split(const Expr& log_formula, const Expr& leaf) {
  // terms_of would pass over a condition.
  if (any_node(log_formula, [](const Expr& x) { return x.op() == Op::Select; })) return std::nullopt;
  Expr plain = 0.0;
  std::vector<Expr> others;
  for (const Expr& term : terms_of(log_formula)) {
    if (match_kernel(term, leaf))
      plain = plain + term;
    else
      others.push_back(term);
  }
  const auto kernel = match_kernel(plain, leaf);
  // Where a factor is 0, the data have no likelihood.
  if (!kernel || !kernel->constant.bounds().finite()) return std::nullopt;
  return Terms{*kernel, std::move(others)};
}

/// The a of a term lgamma(leaf + a).
std::optional<Expr> gamma_offset(const Expr& term, const Expr& leaf) {
  const auto line = term.op() == Op::Lgamma ? affine_in(term.arg(0), leaf.ids()[0]) : std::nullopt;
  return line && line->slope.is(1) ? std::optional(line->offset) : std::nullopt;
}

std::optional<Distribution> count_family(Terms terms, const Expr& leaf) {
  if (!terms.kernel.has_only({&Kernel::linear})) return std::nullopt;
  const Expr& log_ratio = terms.kernel.linear;
  if (terms.others.empty()) return make("Geometric", {-expm1(log_ratio)});
  const auto factorial = std::ranges::find_if(
      terms.others, [&](const Expr& term) { return gamma_offset(-term, leaf).value_or(0.0).is(1); });
  if (factorial == terms.others.end()) return std::nullopt;
  terms.others.erase(factorial);
  if (terms.others.empty()) return make("Poisson", {exp(log_ratio)});
  const auto size = terms.others.size() == 1 ? gamma_offset(terms.others[0], leaf) : std::nullopt;
  return size ? std::optional(make("NegBinomial", {*size, -expm1(log_ratio)})) : std::nullopt;
}

std::optional<Distribution> kernel_family(const Kernel& k, const Expr& lower) {
  if (k.has_only({&Kernel::log}) && lower.bounds().positive()) return make("Pareto", {lower, -k.log - 1.0});
  if (k.has_only({&Kernel::log, &Kernel::log1m})) return make("Beta", {k.log + 1.0, k.log1m + 1.0});
  if (k.has_only({&Kernel::linear})) return make("Exponential", {-k.linear});
  if (k.has_only({&Kernel::log, &Kernel::linear})) return make("Gamma", {k.log + 1.0, -k.linear});
  if (k.has_only({&Kernel::log, &Kernel::reciprocal})) return make("InvGamma", {-k.log - 1.0, -k.reciprocal});
  if (!k.has_only({&Kernel::linear, &Kernel::square})) return std::nullopt;
  const Expr precision = -2.0 * k.square;
  if (!precision.bounds().positive()) return std::nullopt;
  return make("Normal", {k.linear / precision, sqrt(1.0 / precision)});
}

/// x^(shape - 1) exp(-(x / scale)^shape), where `exponent` is the last power.
std::optional<Distribution> weibull(const Kernel& k, const Expr& exponent, const Expr& leaf) {
  const auto power = exponent.bounds().lower >= 0 ? match_kernel(log(exponent), leaf) : std::nullopt;
  if (!power || !power->has_only({&Kernel::log}) || !k.has_only({&Kernel::log}) ||
      !always(k.log + 1.0 - power->log, 0))
    return std::nullopt;
  return make("Weibull", {power->log, exp(-power->constant / power->log)});
}

std::optional<Distribution> continuous_family(Terms terms, const Expr& leaf, const Expr& lower) {
  Kernel& k = terms.kernel;
  // Rayleigh's.
  if (terms.others.empty() && k.log.is(1) && !k.square.is(0))
    terms.others.push_back(std::exchange(k.square, 0.0) * square(leaf));
  if (terms.others.empty()) return kernel_family(k, lower);
  return terms.others.size() == 1 ? weibull(k, -terms.others[0], leaf) : std::nullopt;
}

}  // namespace

std::optional<Distribution> family_behind(const Expr& log_formula, const Expr& leaf, const Support& limits) {
  const auto terms = split(log_formula, leaf);
  if (!terms || !holds_by_bounds(less(limits.lower, limits.upper))) return std::nullopt;
  const auto law =
      leaf.bounds().integer ? count_family(*terms, leaf) : continuous_family(*terms, leaf, limits.lower);
  if (!law || !std::ranges::all_of(law->requirements(), holds_by_bounds, &Requirement::holds))
    return std::nullopt;
  const auto [first, last] = law->support();
  // Between two limits the formula has a total even where the family spreads too thin for doubles.
  if (!same(last, limits.upper)) return std::nullopt;
  if (same(first, limits.lower)) return law;
  if (!last.is(kInf) || !holds_by_bounds(less_equal(first, limits.lower))) return std::nullopt;
  return make("Truncated", {limits.lower, kInf}, {*law});
}

}  // namespace bayes
