#include "runtime/infer/answer/afresh.h"
#include "runtime/infer/answer/average.h"
#include "runtime/infer/marginals/numeric.h"
#include "runtime/infer/marginals/scrambled_values.h"
#include "runtime/marginal/atom_width.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/zeros.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

/// The map between a quantity and its normal score under the proposal. On that scale the posterior is nearly
/// normal however skewed the quantity is, so a short series describes it. Without a table it is the identity.
class Bridge {
 public:
  explicit Bridge(const std::optional<Control>& control) {
    if (!control) return;
    std::vector<double> values = control->values;
    weights_ = control->weights;
    std::vector<double> scores = control->scores;
    if (values.front() > values.back()) {
      std::ranges::transform(control->scores, scores.rbegin(), std::negate<>());
      std::ranges::reverse(values);
      std::ranges::reverse(weights_);
    }
    const auto rises = [](const std::vector<double>& all) {
      return std::ranges::adjacent_find(all, [](double a, double b) { return !(a < b); }) == all.end();
    };
    if (!rises(values) || !rises(scores) || !std::isfinite(values.back() - values.front())) return;
    values_ = std::move(values);
    scores_ = std::move(scores);
    // Most values fall in an even grid over the middle of the table, which spares the search.
    first_guide_ = values_[values_.size() / 4];
    guide_unit_ = kGuides / (values_[values_.size() * 3 / 4] - first_guide_);
    for (std::size_t g = 0, i = 0; g <= kGuides; ++g) {
      while (i + 2 < values_.size() && values_[i + 1] <= first_guide_ + static_cast<double>(g) / guide_unit_)
        ++i;
      guides_.push_back(i);
    }
  }

  [[nodiscard]] Control control() const { return {scores_, scores_, weights_}; }

  [[nodiscard]] double score_of(double x) const {
    const double place = (x - first_guide_) * guide_unit_;
    if (!(place > 0 && place < kGuides)) return across(values_, scores_, x);
    const auto g = static_cast<int>(place);
    return across(values_, scores_, x, guides_[g], guides_[g + 1] - guides_[g] + 1);
  }
  [[nodiscard]] double value_at(double score) const { return across(scores_, values_, score); }
  [[nodiscard]] bool is_identity() const { return values_.empty(); }

  [[nodiscard]] double slope(double score) const {
    constexpr double kStep = 0.02;
    return is_identity() ? 1 : (value_at(score + kStep) - value_at(score - kStep)) / (2 * kStep);
  }

  [[nodiscard]] Estimate value_at(Estimate score) const {
    const double x = value_at(score.value);
    return {x, std::max(value_at(score.value + score.error) - x, x - value_at(score.value - score.error)),
            score.dimension};
  }

 private:
  static constexpr int kGuides = 1024;

  static double across(const std::vector<double>& from, const std::vector<double>& to, double x) {
    return from.empty() ? x : across(from, to, x, 0, from.size() - 1);
  }

  /// Within so many steps of the table, from the ith.
  static double across(const std::vector<double>& from, const std::vector<double>& to, double x,
                       std::size_t i, std::size_t steps) {
    for (std::size_t span = std::max<std::size_t>(steps, 2); span > 1; span -= span / 2)
      i += from[i + span / 2] <= x ? span / 2 : 0;
    return to[i] + (to[i + 1] - to[i]) * ((x - from[i]) / (from[i + 1] - from[i]));
  }

  std::vector<double> values_;
  std::vector<double> scores_;
  std::vector<double> weights_;
  std::vector<std::size_t> guides_;
  double first_guide_ = 0;
  double guide_unit_ = 0;
};

/// A continuous quantity never repeats itself, so those that it does are atoms. They are in increasing order.
std::vector<double> repeated_values(const Draws& draws, const Expr& target) {
  constexpr double kLightestAtom = 1e-3;
  if (is_diffuse(target)) return {};
  const Cloud cloud = draws.at(draws.first_worth_trying());
  const std::vector<double> values = cloud.values({&target, 1});
  std::map<double, std::pair<int, double>> counts_and_weights;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!std::isfinite(values[i])) continue;
    auto& [count, weight] = counts_and_weights[values[i]];
    ++count;
    weight += cloud.nodes->weights[i];
  }
  std::vector<double> places;
  for (const auto& [value, seen] : counts_and_weights) {
    if (seen.first > 2 && seen.second > kLightestAtom) places.push_back(value);
  }
  return places;
}

/// Each answer takes the first refinement that meets the tolerance, so it does not depend on what was asked
/// before.
class SampledMarginal : public Marginal {
 public:
  SampledMarginal(Draws draws, Expr target, double tolerance, bool has_sd)
      : draws_(std::move(draws)),
        target_(std::move(target)),
        tolerance_(tolerance),
        has_sd_(has_sd),
        support_(tight_bounds(target_)),
        places_(repeated_values(draws_, target_)),
        control_(places_.empty() ? draws_.control(target_) : std::nullopt),
        bridge_(control_) {}

  [[nodiscard]] Bounds support() const override { return support_; }
  [[nodiscard]] bool has_density() const override { return true; }
  [[nodiscard]] Estimate probability(double x) const override {
    return std::ranges::binary_search(places_, x) ? mass_between(tails(below_atom(x)), tails(x)) : Estimate{};
  }
  [[nodiscard]] std::vector<Atom> atoms() const override {
    std::vector<Atom> all;
    for (const double place : places_) all.push_back({place, probability(place)});
    return all;
  }
  [[nodiscard]] Tails tails(double x) const override {
    return settled().smoothest().tails(bridge_.score_of(x));
  }

  [[nodiscard]] Estimate density(double x) const override {
    if (x < support_.lower || x > support_.upper) return {};
    if (!places_.empty()) {
      throw Refusal("this quantity rests on some values, and draws cannot tell its density from those",
                    "Ask for `report credible`, or for probabilities of ranges.");
    }
    return density_at(settled(), x);
  }

  [[nodiscard]] Estimate quantile(double p) const override {
    return p > 0 && p < 1 ? answer_for(p).quantile : Marginal::quantile(p);
  }

  [[nodiscard]] std::vector<double> landmarks() const override {
    std::vector<double> points;
    for (int step = -31; step <= 31; ++step)
      points.push_back(bridge_.value_at(
          settled().smoothest().quantile(std::erfc(-0.1 * step / std::sqrt(2.0)) / 2).value));
    points.erase(std::unique(points.begin(), points.end()), points.end());
    return points;
  }

 private:
  /// The quantity's own values and, across the bridge, its scores. Either may need the shorter series.
  struct Level {
    std::optional<ScrambledValues> plain;
    std::optional<ScrambledValues> scores;

    [[nodiscard]] const ScrambledValues& smoothest() const { return scores ? *scores : plain.value(); }
  };

  [[nodiscard]] double spread_at(const Level& own) const {
    const ScrambledValues& values = own.plain.value();
    const double range = has_sd_ ? 0 : 0.95 * (values.quantile(0.75).value - values.quantile(0.25).value);
    return range > 0 ? std::min(range, values.spread()) : values.spread();
  }

  [[nodiscard]] Estimate quantile_at(const Level& own, double p) const {
    Estimate result = bridge_.value_at(own.smoothest().quantile(p));
    const Estimate plain =
        own.scores && own.plain.value().is_smooth() ? own.plain.value().quantile(p) : result;
    const double disagreement = std::abs(plain.value - result.value);
    if (plain.error < 0.7 * result.error) result = plain;
    result.error = std::hypot(result.error, disagreement / 2);
    result.value = std::clamp(result.value, support_.lower, support_.upper);
    return result;
  }

  [[nodiscard]] const Level& level(int refinement) const {
    const std::lock_guard lock(lock_);
    Level& own = levels_[refinement];
    if (own.plain) return own;
    const Cloud cloud = draws_.at(refinement);
    std::vector<double> values = cloud.values({&target_, 1});
    if (!bridge_.is_identity()) {
      std::vector<double> scores(values.size());
      std::transform(values.begin(), values.end(), scores.begin(),
                     [&](double x) { return std::clamp(bridge_.score_of(x), -20.0, 20.0); });
      own.scores.emplace(cloud.nodes, std::move(scores), cloud.noise, bridge_.control());
    }
    own.plain.emplace(cloud.nodes, std::move(values), cloud.noise, control_, !places_.empty());
    return own;
  }

  struct Answer {
    Estimate quantile;
    int refinement;
  };

  [[nodiscard]] Answer answer_for(double p) const {
    return answers_.get(bits(p), [&] { return refined(p); });
  }

  [[nodiscard]] Answer refined(double p) const {
    constexpr double kMostSharedPoints = 2.5e6;
    bool may_focus = draws_.lone_core() != nullptr && std::min(p, 1 - p) <= 0.1;
    for (int refinement = draws_.first_worth_trying();;) {
      const Level& own = level(refinement);
      const Estimate found = quantile_at(own, p);
      const double allowed = 0.98 * tolerance_ * spread_at(own);
      const double excess =
          std::isfinite(found.error) ? found.error / allowed : 3 / (std::min(p, 1 - p) * 100);
      if (found.error == 0 || excess <= 1) return {found, refinement};
      const bool can_improve = draws_.can_improve(refinement, excess);
      const auto size = static_cast<double>(draws_.size_at(refinement));
      if (may_focus && std::isfinite(found.error) &&
          (!can_improve || (size * excess * excess > kMostSharedPoints && 10 * size > kMostSharedPoints))) {
        may_focus = false;
        Estimate focused = from_tail(refinement, p, found, allowed);
        if (focused.error > allowed && focused.error < found.error)
          focused = from_tail(refinement, p, focused, allowed);
        if (focused.error < (can_improve ? allowed : found.error)) return {focused, refinement};
      }
      if (!can_improve) return {found, refinement};
      refinement = draws_.refinement_after(refinement, excess);
    }
  }

  /// Few of the shared points fall in a tail. This integrates the tail beyond a rough quantile with points of
  /// its own, and takes a step of Newton's method.
  [[nodiscard]] Estimate from_tail(int refinement, double p, Estimate rough, double allowed) const {
    const Space& core = *draws_.lone_core();
    const double tail = std::min(p, 1 - p);
    const double side = p < 0.5 ? -1 : 1;
    const Estimate height = density_at(level(refinement), rough.value);
    if (!(height.error < height.value / 2)) return {kNaN, kInf};
    const Estimate log_total = core.nodes(refinement)->log_integral;
    const double relative = 0.8 * allowed * height.value / tail - 2 * core.noise().error;
    try {
      const Estimate mass =
          rare_probability(core.problem(), log_total, less(side * rough.value, side * target_),
                           std::max(relative - log_total.error, relative / 3));
      const Estimate step = (mass - Estimate{tail}) / height;
      // A tail's density changes about as fast as its mass does.
      const double bend = std::abs(step.value * (mass.value / tail - 1));
      const bool agrees = std::abs(step.value) <= 2 * (rough.error + step.error);
      return {rough.value + side * step.value, agrees ? step.error + bend : kInf, rough.dimension};
    } catch (const Refusal&) {
      return {kNaN, kInf};
    }
  }

  [[nodiscard]] Estimate density_at(const Level& own, double x) const {
    const double score = bridge_.score_of(x);
    return own.smoothest().density(score) / Estimate{bridge_.slope(score)};
  }

  /// The level whose tails are good enough for the 95% interval, as a mixture of marginals needs.
  [[nodiscard]] const Level& settled() const {
    return level(settled_.get(0, [&] { return refinement_for_tails(); }));
  }

  [[nodiscard]] int refinement_for_tails() const {
    int refinement = std::max(answer_for(0.025).refinement, answer_for(0.975).refinement);
    while (true) {
      const Level& own = level(refinement);
      double worst = 0;
      for (const double p : {0.025, 0.975}) {
        const double x = answer_for(p).quantile.value;
        const Tails tails = own.smoothest().tails(bridge_.score_of(x));
        worst = std::max(worst, (p < 0.5 ? tails.lower : tails.upper).error / density_at(own, x).value);
      }
      const double excess = worst / (0.9 * tolerance_ * spread_at(own));
      if (!(excess > 1 && draws_.can_improve(refinement, excess))) return refinement;
      refinement = draws_.refinement_after(refinement, excess);
    }
  }

  Draws draws_;
  Expr target_;
  double tolerance_;
  bool has_sd_;
  Bounds support_;
  /// Of the atoms.
  std::vector<double> places_;
  std::optional<Control> control_;
  Bridge bridge_;
  mutable std::mutex lock_;
  mutable std::map<int, Level> levels_;
  mutable Memo<Answer> answers_{4096};
  mutable Memo<int> settled_{1};
};

}  // namespace

MarginalPtr sampled_marginal(Draws draws, Expr target, double tolerance, bool has_sd) {
  return std::make_shared<SampledMarginal>(std::move(draws), std::move(target), tolerance, has_sd);
}

}  // namespace bayes
