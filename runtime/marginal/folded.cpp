// The Marginal of another quantity's absolute value.

#include "runtime/marginal/marginal.h"

#include "stdlib/sort_distinct.h"

namespace bayes {
namespace {

class FoldedMarginal final : public Marginal {
 public:
  explicit FoldedMarginal(MarginalPtr base) : base_(std::move(base)), ends_(base_->support()) {}

  Tails tails(double y) const override {
    if (y < 0) return {{0}, {1}};
    const Tails below = base_->tails(-y);
    const Tails above = base_->tails(y);
    const Estimate atom = base_->atoms().empty() ? Estimate{} : base_->probability(-y);
    if (y == 0) return {atom, Estimate{1} - atom};
    return {mass_between(below, above) + atom, below.lower - atom + above.upper};
  }

  Estimate density(double y) const override {
    if (y < 0) return {};
    return (ends_.upper > 0 ? base_->density(y) : Estimate{}) +
           (ends_.lower < 0 ? base_->density(-y) : Estimate{});
  }

  std::vector<Atom> atoms() const override {
    std::vector<Atom> all = base_->atoms();
    for (Atom& atom : all) atom.value = std::abs(atom.value);
    return all.empty() ? all : atomic_marginal(std::move(all))->atoms();
  }

  std::vector<double> landmarks() const override {
    std::vector<double> points = base_->landmarks();
    for (double& x : points) x = std::abs(x);
    // The density jumps where the shorter side ends.
    const double shorter = std::min(-ends_.lower, ends_.upper);
    if (shorter > 0 && shorter < kInf) points.insert(points.end(), {shorter, std::nextafter(shorter, kInf)});
    sort_distinct(points);
    return points;
  }

  double guess_quantile(double p) const override {
    return std::max(base_->quantile((1 + p) / 2).value, -base_->quantile((1 - p) / 2).value);
  }

  Bounds support() const override {
    return {std::max({ends_.lower, -ends_.upper, 0.0}), std::max(-ends_.lower, ends_.upper), false, true};
  }
  bool has_density() const override { return true; }

 private:
  MarginalPtr base_;
  Bounds ends_;
};

}  // namespace

MarginalPtr folded_marginal(MarginalPtr base) { return std::make_shared<FoldedMarginal>(std::move(base)); }

}  // namespace bayes
