#include "stdlib/distributions/formulas.h"

#include <fmt/core.h>

#include <numbers>

#include "stdlib/expr/compiled_function.h"
#include "stdlib/math/special.h"

namespace bayes {
namespace {

/// A smooth function of numbers, given as a plain function that knows its own rounding.
class Smooth final : public Function {
 public:
  explicit Smooth(Estimate (*body)(std::span<const double>)) : body_(body) {}
  [[nodiscard]] Estimate at(std::span<const double> args) const override { return body_(args); }

 private:
  Estimate (*body_)(std::span<const double>);
};

template <Estimate (*kBody)(std::span<const double>)>
Expr smooth_call(std::vector<Expr> args) {
  static const auto function = std::make_shared<const Smooth>(kBody);
  return call(function, std::move(args));
}

Estimate log_beta_of(std::span<const double> args) {
  const double value = bayes::log_beta(args[0], args[1]);
  const double small = std::min(args[0], args[1]);
  return {value, 4 * kEpsilon * (std::abs(value) + std::min(args[0] + args[1], 20.0) + 2 * small)};
}

Estimate excess_of(std::span<const double> args) {
  const double value = log_factorial_excess(args[0]);
  return {value, 2 * kEpsilon * (std::abs(value) + (args[0] < 10 ? 2 * args[0] : 0))};
}

Estimate cauchy_quantile_of(std::span<const double> args) {
  const double p = args[0];
  const double tail = std::min(p, 1 - p);
  if (!(tail >= 0)) return {kNaN};
  const double value = tail > 0.25 ? std::tan(std::numbers::pi * (p - 0.5))
                                   : std::copysign(1 / std::tan(std::numbers::pi * tail), p - 0.5);
  return {value, tail == 0 ? 0 : 4 * kEpsilon * std::abs(value)};
}

/// A call, because the switch to its limit is no kink.
class Log1mexpOfExp final : public CompiledFunction {
 public:
  Log1mexpOfExp() : CompiledFunction(formula(Expr::variable(0, {})), std::array{0}) {}
  [[nodiscard]] Estimate at(std::span<const double> args) const override {
    const double power = std::exp(args[0]);
    const double value = args[0] < kLimit ? args[0] : log1mexp(-power);
    return {value, std::isfinite(value + power) ? kEpsilon * (3 + power) * std::abs(value) : 0};
  }
  [[nodiscard]] Bounds range() const override { return {-kInf, 0}; }

 private:
  static constexpr double kLimit = -40;
  static Expr formula(const Expr& x) { return select(less(x, kLimit), x, log1mexp(-exp(x))); }
};

/// Known, and not a column of data, for which calls would be slow.
bool is_short(const Expr& x) { return x.is_constant() && x.size() <= 1000; }

Expr excess(const Expr& x) { return smooth_call<excess_of>({x}); }

/// -log of the binomial term at its best p, k / (k + m).
Expr binomial_excess(const Expr& k, const Expr& m) { return excess(k) + excess(m) - excess(k + m); }

}  // namespace

Expr where(const Expr& condition, const Expr& log_density) { return select(condition, log_density, -kInf); }

Expr just_below(const Expr& bound) {
  if (bound.op() == Op::Constant) return std::nextafter(bound.value(), -kInf);
  return bound - (abs(bound) * (4 * kEpsilon) + std::numeric_limits<double>::min());
}

Expr is_whole(const Expr& x) { return x.bounds().integer ? Expr(1.0) : equal(floor(x), x); }

Expr overlaps(const Distribution& d, const Expr& lower, const Expr& upper) {
  const Support ends = d.support();
  const Expr reaches = d.has_atoms() ? less_equal(ends.lower, upper) : less(ends.lower, upper);
  return both(less(lower, upper), both(reaches, less(lower, ends.upper)));
}

Expr log_difference(const Expr& large, const Expr& small) { return large + log1mexp(small - large); }

Expr log1mexp_of_exp(const Expr& x) {
  static const auto function = std::make_shared<const Log1mexpOfExp>();
  return call(function, {x});
}

Expr log_sqrt_two_pi() { return Estimate{kLogSqrtTwoPi, 0.25 * kEpsilon}; }

Expr pi() { return Estimate{std::numbers::pi, kEpsilon}; }

Expr log_beta(const Expr& a, const Expr& b) {
  if (is_short(a) && is_short(b)) return smooth_call<log_beta_of>({a, b});
  if (a.is_constant() && b.is_constant()) return lgamma(min(a, b)) - log_rising(max(a, b), min(a, b));
  return b.is_constant() ? lgamma(b) - log_rising(a, b) : lgamma(a) - log_rising(b, a);
}

Expr log_choose(const Expr& n, const Expr& k) {
  if (is_large(n, k)) return -log1p(n) - log_beta(k + 1, n - k + 1);
  return log_rising(n - k + 1, k) - lgamma(k + 1);
}

Expr cauchy_quantile(const Expr& p) { return smooth_call<cauchy_quantile_of>({p}); }

bool is_large(const Expr& count, const Expr& point) {
  return count.is_constant() && count.bounds().upper > (is_short(count) && is_short(point) ? 30 : 1e4);
}

Expr log_poisson_term(const Expr& k, const Expr& rate) { return -deviance(k, rate) - excess(k); }

Expr log_binomial_term(const Expr& k, const Expr& m, const Expr& p) {
  const Expr n = k + m;
  return -deviance(k, n * p) - deviance(m, n * (1 - p)) - binomial_excess(k, m);
}

Expr log_beta_binomial_term(const Expr& k, const Expr& m, const Expr& a, const Expr& b) {
  const Expr n = k + m;
  if (!is_large(n, a + b))
    return log_choose(n, k) + log_rising(a, k) + log_rising(b, m) - log_rising(a + b, n);
  // Prior times likelihood over posterior, at the posterior mean, where no term is larger than the result.
  const Expr total = a + b + n;
  const Expr p = (a + k) / total;
  const Expr q = (b + m) / total;
  const auto term = [&](const Expr& x, const Expr& y) {
    return -deviance(x, (x + y) * p) - deviance(y, (x + y) * q) - binomial_excess(x, y);
  };
  return term(k, m) + term(a, b) + binomial_excess(a + k, b + m) +
         log(a / (a + k) * (b / (b + m)) * (total / (a + b)));
}

std::string show(const Expr& constant) {
  const Estimate x = constant.estimate();
  const std::string full = fmt::format("{:.15g}", x.value);
  const bool is_brief = full == fmt::format("{:.11g}", x.value) || x.value == std::round(x.value);
  return is_brief && x.error <= 1e-13 * std::abs(x.value) ? full : fmt::format("{:.6g}", x.value);
}

std::string show(std::span<const Expr> constants) {
  std::string text;
  for (const Expr& constant : constants) text += (text.empty() ? "" : ", ") + show(constant);
  return "[" + text + "]";
}

}  // namespace bayes
