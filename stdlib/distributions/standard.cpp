#include "stdlib/distributions/standard.h"

#include "stdlib/distributions/formulas.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"
#include "stdlib/math/quantile.h"

namespace bayes {
namespace {

/// Takes the shapes, then the probability.
class Quantile final : public Function {
 public:
  explicit Quantile(const Standard::Numerics& law) : law_(law) {}

  [[nodiscard]] Estimate at(std::span<const double> args) const override {
    const auto guess = [&](double p) { return law_.guess != nullptr ? law_.guess(args, p) : kNaN; };
    if (!law_.guess_is_exact) {
      return solve_quantile([&](double z) { return law_.tails(args, z); }, guess, law_.support, args.back());
    }
    const double z = guess(args.back());
    return {z, std::isinf(z) ? 0 : 4 * kEpsilon * std::abs(z)};
  }

  [[nodiscard]] Bounds range() const override {
    return {law_.support.lower, law_.support.upper, false, false, law_.support.integer};
  }

  [[nodiscard]] Expr is_undefined(std::span<const Expr> args) const override {
    const Bounds range = tight_bounds(args.back());
    return either(range.lower < 0 ? less(args.back(), 0.0) : 0.0,
                  range.upper > 1 ? less(1.0, args.back()) : 0.0);
  }

 private:
  const Standard::Numerics& law_;
};

/// The log probability of a tail or an interval. It takes the shapes, then one or two points.
class LogProbability final : public Function {
 public:
  enum class Of { Lower, Upper, Between };
  LogProbability(const Standard::Numerics& law, Of kind) : law_(law), kind_(kind) {}

  [[nodiscard]] Estimate at(std::span<const double> args) const override {
    const LogTails last = law_.tails(args, args.back());
    if (kind_ != Of::Between) return kind_ == Of::Lower ? last.lower : last.upper;
    const double lower = args[args.size() - 2];
    return lower >= args.back() ? Estimate{-kInf} : log_between(law_.tails(args, lower), last);
  }

  void evaluate(std::span<const double* const> args, std::span<double> out) const override {
    if (!is_vectorised()) return Function::evaluate(args, out);
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = kind_ == Of::Lower ? args[0][i] : -args[0][i];
    law_.log_cdf_in_place(out);
  }

  [[nodiscard]] double cost() const override { return is_vectorised() ? 5 : Function::cost(); }
  [[nodiscard]] Bounds range() const override { return {-kInf, 0}; }

  [[nodiscard]] std::vector<Expr> kinks(std::span<const Expr> args) const override {
    std::vector<Expr> zeros;
    if (law_.support.integer) return zeros;
    const std::span<const Expr> points = args.last(kind_ == Of::Between ? 2 : 1);
    for (const Expr& z : points) {
      for (const double end : {law_.support.lower, law_.support.upper}) {
        if (z.bounds().lower < end && end < z.bounds().upper) zeros.push_back(z - end);
      }
    }
    return zeros;
  }

  [[nodiscard]] std::optional<Inverse> inverse(const Expr& value) const override {
    if (law_.inverse_log_cdf == nullptr || kind_ == Of::Between) return std::nullopt;
    const Expr z = law_.inverse_log_cdf(value);
    return kind_ == Of::Lower ? Inverse{z, 1.0} : Inverse{-z, 0.0};
  }

 private:
  [[nodiscard]] bool is_vectorised() const {
    return law_.log_cdf_in_place != nullptr && kind_ != Of::Between;
  }

  const Standard::Numerics& law_;
  Of kind_;
};

Expr call_with(const std::shared_ptr<const Function>& function, std::vector<Expr> args, const Expr& last) {
  args.push_back(last);
  return call(function, std::move(args));
}

}  // namespace

Standard::Standard(const Numerics& numerics)
    : numerics_(numerics),
      quantile_(std::make_shared<Quantile>(numerics)),
      cdf_(std::make_shared<LogProbability>(numerics, LogProbability::Of::Lower)),
      sf_(std::make_shared<LogProbability>(numerics, LogProbability::Of::Upper)),
      between_(std::make_shared<LogProbability>(numerics, LogProbability::Of::Between)) {}

/// A small second shape leaves much of the mass where a share rounds to 1, though its log odds do not.
bool Standard::needs_log_odds(std::span<const Expr> shapes, const Expr& z) const {
  return numerics_.of_log_odds != nullptr && shapes[1].is_constant() && shapes[1].bounds().lower < 0.5 &&
         z.bounds().lower >= 0 && z.bounds().upper <= 1;
}

/// A shape as small as 0.001 leaves half the mass where z underflows, though its logarithm need not.
Expr Standard::log_tail(std::vector<Expr> shapes, const Expr& z, bool is_upper) const {
  constexpr double kSmallShape = 0.06;
  if (!z.is_constant() && needs_log_odds(shapes, z))
    return numerics_.of_log_odds().log_tail(std::move(shapes), logit(z), is_upper);
  const auto& function = is_upper ? sf_ : cdf_;
  if (numerics_.log_factor_at_zero == nullptr || z.is_constant() || z.bounds().lower != 0 ||
      !shapes[0].is_constant() || shapes[0].bounds().lower > kSmallShape)
    return call_with(function, std::move(shapes), z);
  const Expr lower = min(shapes[0] * log(z) + numerics_.log_factor_at_zero(shapes), 0.0);
  return select(less(log(z), kLogUnderflow), is_upper ? log1mexp(lower) : lower,
                call_with(function, shapes, z));
}

Expr Standard::log_cdf(std::vector<Expr> shapes, const Expr& z) const {
  return log_tail(std::move(shapes), z, false);
}

Expr Standard::log_sf(std::vector<Expr> shapes, const Expr& z) const {
  return log_tail(std::move(shapes), z, true);
}

Expr Standard::log_between(std::vector<Expr> shapes, const Expr& lower, const Expr& upper) const {
  if (!(lower.is_constant() && upper.is_constant()) && needs_log_odds(shapes, lower) &&
      needs_log_odds(shapes, upper))
    return numerics_.of_log_odds().log_between(std::move(shapes), logit(lower), logit(upper));
  shapes.push_back(lower);
  return call_with(between_, std::move(shapes), upper);
}

Expr Standard::quantile(std::vector<Expr> shapes, const Expr& p) const {
  return call_with(quantile_, std::move(shapes), p);
}

Expr Standardised::to_standard(const Expr& x) const {
  return ((exponentiated ? log(max(x, 0.0)) : x) - location) / scale;
}

Expr Standardised::from_standard(const Expr& z) const {
  const Expr x = location + scale * z;
  return exponentiated ? exp(x) : x;
}

std::optional<LogTails> summed_tails(double first, double last, double k,
                                     const std::function<double(double)>& ratio) {
  constexpr double kMaxTerms = 400;
  if (k < first) return LogTails::below_support();
  if (k >= last) return LogTails::above_support();
  if (!(last - first <= kMaxTerms && last < 1e15)) return std::nullopt;
  double below = 1;
  double above = 0;
  double term = 1;
  for (double i = k - 1; i >= first; --i) below += term /= ratio(i);
  term = 1;
  for (double i = k; i < last; ++i) above += term *= ratio(i);
  if (!(std::isfinite(below) && std::isnormal(above))) return std::nullopt;
  const double log_smaller = -std::log1p(std::max(below, above) / std::min(below, above));
  if (std::isinf(log_smaller)) return std::nullopt;
  const LogTails tails =
      LogTails::from_lower({log_smaller, kEpsilon * (4 + 2 * (last - first) - log_smaller)});
  return below < above ? tails : tails.flipped();
}

}  // namespace bayes
