#include "runtime/marginal/rounded.h"

namespace bayes {
namespace {

class RoundedMarginal final : public Marginal {
 public:
  RoundedMarginal(MarginalPtr base, double shift) : base_(std::move(base)), shift_(shift) {}

  Tails tails(double x) const override { return base_->tails(std::floor(x) + 1 - shift_); }
  Estimate density(double /*x*/) const override { return {}; }
  bool has_density() const override { return false; }
  double guess_quantile(double p) const override { return std::floor(base_->quantile(p).value + shift_); }
  Bounds support() const override {
    const Bounds range = base_->support();
    return Bounds::whole(std::floor(range.lower + shift_), std::ceil(range.upper + shift_) - 1);
  }

 private:
  MarginalPtr base_;
  double shift_;
};

}  // namespace

MarginalPtr rounded_marginal(MarginalPtr base, double shift) {
  return std::make_shared<RoundedMarginal>(std::move(base), shift);
}

}  // namespace bayes
