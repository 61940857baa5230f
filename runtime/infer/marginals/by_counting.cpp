// The distribution of a rank or a tally among correlated effects, from one set of draws for all its values.

#include "runtime/infer/answer/average.h"
#include "runtime/infer/marginals/numeric.h"
#include "runtime/infer/marginals/steps.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

class CountedMarginal final : public Marginal {
 public:
  CountedMarginal(const Cloud& cloud, const Expr& q, const Bounds& range) : range_(range) {
    const std::vector<double> values = cloud.values({&q, 1});
    const double unseen = kUnseenDraws / effective_size(cloud.nodes->weights);
    std::vector<double> hits(values.size());
    const auto share_between = [&](double least, double most) {
      std::ranges::transform(values, hits.begin(), [&](double x) { return x >= least && x <= most ? 1 : 0; });
      const auto [chance, spread] = cloud.nodes->average(hits);
      const Estimate share = chance + Estimate{0, 2 * cloud.noise * spread + unseen};
      worst_error_ = std::max(worst_error_, share.error);
      return share;
    };
    for (double k = range_.lower; k <= range_.upper; ++k) {
      masses_.push_back(share_between(k, k));
      below_.push_back(share_between(-kInf, k));
    }
  }

  [[nodiscard]] double worst_error() const { return worst_error_; }

  Tails tails(double x) const override {
    const Estimate below = !(x >= range_.lower) ? Estimate{}
                           : x >= range_.upper  ? Estimate{1}
                                                : below_[position_of(x)];
    return {below, Estimate{1} - below};
  }
  Estimate probability(double x) const override {
    return x >= range_.lower && x <= range_.upper && x == std::floor(x) ? masses_[position_of(x)]
                                                                        : Estimate{};
  }
  Estimate density(double /*x*/) const override { return {}; }
  Bounds support() const override { return range_; }
  bool has_density() const override { return false; }

 private:
  [[nodiscard]] std::size_t position_of(double x) const { return static_cast<std::size_t>(x - range_.lower); }

  Bounds range_;
  std::vector<Estimate> masses_;
  std::vector<Estimate> below_;
  double worst_error_ = 0;
};

}  // namespace

MarginalPtr marginal_by_counting(const Scene& scene, double tolerance) {
  constexpr double kMostValues = 200;
  const Expr& q = scene.targets[0];
  const Expr tally = meeting_point(q, is_tally);
  if (!q.bounds().integer || !is_tally(tally) || !has_drawn_block(scene)) return nullptr;
  const Expr count =
      Expr::variable(scene.next_id, Bounds::whole(0, static_cast<double>(tally.arg(0).size())));
  const Bounds range = replaced(q, tally, count).bounds();
  if (!(range.upper - range.lower < kMostValues)) return nullptr;
  const Draws draws(scene);
  for (int refinement = draws.first_worth_trying();;) {
    auto marginal = std::make_shared<const CountedMarginal>(draws.at(refinement), q, range);
    const double excess = 2 * marginal->worst_error() / tolerance;
    if (excess <= 1 || !draws.can_improve(refinement, excess)) return marginal;
    refinement = draws.refinement_after(refinement, excess);
  }
}

}  // namespace bayes
