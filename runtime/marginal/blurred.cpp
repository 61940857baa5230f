#include "runtime/marginal/blurred.h"

#include "runtime/marginal/intervals.h"

namespace bayes {
namespace {

class BlurredMarginal final : public Marginal {
 public:
  BlurredMarginal(MarginalPtr base, Estimate doubt)
      : base_(std::move(base)), doubt_(doubt), spread_(quartile_spread(*base_)) {}

  Tails tails(double x) const override {
    const Tails own = base_->tails(x);
    const bool is_inside = x > support().lower && x < support().upper;
    return is_inside ? Tails{own.lower + doubt_, own.upper + doubt_} : own;
  }

  Estimate density(double x) const override {
    const Estimate own = base_->density(x);
    const bool is_inside = x >= support().lower && x <= support().upper && std::isfinite(own.value);
    return is_inside ? own + Estimate{0, doubt_.error * (own.value + 1 / spread_), doubt_.dimension} : own;
  }

  Estimate quantile(double p) const override {
    Estimate own = base_->quantile(p);
    if (!(p > 0 && p < 1)) return own;
    // Far out, the doubt is no small share of the tail, and a slope says nothing.
    if (doubt_.error > 1e-3 * std::min(p, 1 - p)) return Marginal::quantile(p);
    return own + Estimate{0, doubt_.error / base_->density(own.value).value, doubt_.dimension};
  }

  Estimate probability(double /*x*/) const override { return {}; }
  Bounds support() const override { return base_->support(); }
  bool has_density() const override { return true; }
  std::vector<double> landmarks() const override { return base_->landmarks(); }
  double guess_quantile(double p) const override { return base_->quantile(p).value; }
  bool has_cheap_quantiles() const override { return base_->has_cheap_quantiles(); }

 private:
  MarginalPtr base_;
  Estimate doubt_;
  double spread_;
};

}  // namespace

MarginalPtr blurred_marginal(MarginalPtr base, Estimate doubt) {
  return std::make_shared<BlurredMarginal>(std::move(base), doubt);
}

}  // namespace bayes
