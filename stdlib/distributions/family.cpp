// What a family gets unless it knows better.

#include "stdlib/distributions/family.h"

#include <fmt/core.h>

#include "stdlib/distributions/formulas.h"
#include "stdlib/math/gaussian.h"
#include "stdlib/math/quantile.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

class FoldedLaw final : public Law {
 public:
  explicit FoldedLaw(Distribution d) : d_(std::move(d)) {}

  [[nodiscard]] LogTails log_tails(double x) const override {
    const Estimate lower = d_.log_cdf(x).estimate();
    return lower.value < -0.1 ? LogTails::from_lower(lower) : LogTails{lower, d_.log_sf(x).estimate()};
  }

  [[nodiscard]] double guess_quantile(double p) const override {
    const std::optional<Expr> mean = d_.mean();
    const std::optional<Expr> variance = d_.variance();
    return mean && variance ? mean->value() + normal_quantile(p) * std::sqrt(variance->value()) : kNaN;
  }

 private:
  Distribution d_;
};

/// Takes every argument of a distribution, then the probability.
class QuantileFunction final : public Function {
 public:
  explicit QuantileFunction(Distribution d) : pattern_(std::move(d)) {}

  [[nodiscard]] Estimate at(std::span<const double> args) const override {
    std::size_t next = 0;
    const Distribution d = pattern_.map([&](const Expr&) { return Expr(args[next++]); });
    const std::unique_ptr<Law> law = d.family->law(d);
    return solve_quantile([&](double x) { return law->log_tails(x); },
                          [&](double p) { return law->guess_quantile(p); }, d.bounds(), args.back());
  }

  [[nodiscard]] Bounds range() const override {
    const Bounds bounds = pattern_.bounds();
    return {bounds.lower, bounds.upper,   false,
            false,        bounds.integer, !bounds.integer && pattern_.has_atoms()};
  }

 private:
  Distribution pattern_;
};

}  // namespace

Bounds Family::bounds(const Distribution& d) const {
  const Support ends = support(d);
  const double lower = ends.lower.bounds().lower;
  const double upper = ends.upper.bounds().upper;
  return discrete(d) ? Bounds::whole(std::ceil(lower), std::floor(upper)) : Bounds::open(lower, upper);
}

Expr Family::log_between(const Distribution& d, const Expr& lower, const Expr& upper) const {
  const Expr below_lower = d.log_cdf(lower);
  const Expr above_upper = d.log_sf(upper);
  const Expr inside = select(less(below_lower, above_upper), log_difference(d.log_cdf(upper), below_lower),
                             log_difference(d.log_sf(lower), above_upper));
  return where(overlaps(d, lower, upper), inside);
}

Expr Family::quantile(const Distribution& d, const Expr& p) const {
  std::vector<Expr> args;
  d.for_each_arg([&](const Expr& arg) { args.push_back(arg); });
  args.push_back(p);
  return call(std::make_shared<QuantileFunction>(d), std::move(args));
}

Expr Family::joint_log_pdf(const Distribution& /*d*/, std::span<const Expr> /*x*/) const {
  throw Refusal(fmt::format("{} is the distribution of one number, not of a vector", name()));
}

std::string Family::describe(const Distribution& /*d*/) const { return std::string(name()); }

std::unique_ptr<Law> Family::law(const Distribution& d) const { return std::make_unique<FoldedLaw>(d); }

}  // namespace bayes
