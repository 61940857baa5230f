#include "runtime/infer/marginals/numeric.h"
#include "runtime/infer/marginals/scrambled_values.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

/// Each answer takes the first refinement that meets the tolerance, so it does not depend on what was asked
/// before.
class SampledMarginal : public Marginal {
 public:
  SampledMarginal(Draws draws, Expr target, double tolerance)
      : draws_(std::move(draws)),
        target_(std::move(target)),
        tolerance_(tolerance),
        support_(tight_bounds(target_)),
        control_(draws_.control(target_, 1500)) {}

  [[nodiscard]] Bounds support() const override { return support_; }
  [[nodiscard]] bool has_density() const override { return true; }
  [[nodiscard]] Estimate probability(double /*x*/) const override { return {}; }
  [[nodiscard]] Tails tails(double x) const override { return settled().tails(x); }
  [[nodiscard]] Estimate density(double x) const override {
    return x < support_.lower || x > support_.upper ? Estimate{} : settled().density(x);
  }

  [[nodiscard]] Estimate quantile(double p) const override {
    if (!(p > 0 && p < 1)) return Marginal::quantile(p);
    Estimate result = sample(refinement_for(p)).quantile(p);
    result.value = std::clamp(result.value, support_.lower, support_.upper);
    return result;
  }

  [[nodiscard]] std::vector<double> landmarks() const override {
    std::vector<double> points;
    for (int step = -31; step <= 31; ++step)
      points.push_back(settled().quantile(std::erfc(-0.1 * step / std::sqrt(2.0)) / 2).value);
    points.erase(std::unique(points.begin(), points.end()), points.end());
    return points;
  }

 private:
  [[nodiscard]] const ScrambledValues& sample(int refinement) const {
    const std::lock_guard lock(lock_);
    std::unique_ptr<const ScrambledValues>& known = samples_[refinement];
    if (!known) {
      const Cloud cloud = draws_.at(refinement);
      known = std::make_unique<const ScrambledValues>(cloud.nodes, cloud.values({&target_, 1}), cloud.noise,
                                                      control_);
    }
    return *known;
  }

  [[nodiscard]] int refinement_for(double p) const {
    for (int refinement = 0;;) {
      const ScrambledValues& own = sample(refinement);
      const double error = own.quantile(p).error;
      const double excess =
          std::isfinite(error) ? error / (0.99 * tolerance_ * own.spread()) : 3 / (std::min(p, 1 - p) * 100);
      if (error == 0 || excess <= 1 || !draws_.can_improve(refinement, excess)) return refinement;
      // No doubling cuts the error by much more than half.
      refinement += excess > 3 && draws_.can_improve(refinement + 1, 1) ? 2 : 1;
    }
  }

  /// The sample that is good enough for the 95% interval.
  [[nodiscard]] const ScrambledValues& settled() const {
    std::call_once(settled_once_, [&] { settled_ = std::max(refinement_for(0.025), refinement_for(0.975)); });
    return sample(settled_);
  }

  Draws draws_;
  Expr target_;
  double tolerance_;
  Bounds support_;
  std::optional<Control> control_;
  mutable std::mutex lock_;
  mutable std::map<int, std::unique_ptr<const ScrambledValues>> samples_;
  mutable std::once_flag settled_once_;
  mutable int settled_ = 0;
};

}  // namespace

MarginalPtr sampled_marginal(Draws draws, Expr target, double tolerance) {
  return std::make_shared<SampledMarginal>(std::move(draws), std::move(target), tolerance);
}

}  // namespace bayes
