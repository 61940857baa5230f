#include "runtime/infer/space/groups/group_integral.h"

#include <bit>
#include <numeric>
#include <utility>

#include "runtime/infer/space/groups/hermite_batch.h"
#include "runtime/infer/space/groups/shape.h"

namespace bayes {
namespace {

constexpr std::array<std::size_t, 12> kOrders = {3, 5, 7, 10, 14, 20, 28, 40, 56, 80, 112, 160};
constexpr int kMostSteps = 60;
/// Tuning holds the bulk of the mass to the allowed error. Any other point may be this many times worse.
constexpr double kOutlyingSlack = 30;
/// Settling a hasty frame seldom mends a point that is this many times too rough.
constexpr double kMostMendedExcess = 10;
/// A few more nodes buy much, and questions about one group add up several of these errors.
constexpr double kSinhShare = 0.2;

/// Sums the cells of each point over the groups.
std::vector<double> by_point(std::vector<double> cells, std::size_t count) {
  for (std::size_t first = count; first < cells.size(); first += count) {
    for (std::size_t i = 0; i < count; ++i) cells[i] += cells[first + i];
  }
  cells.resize(count);
  return cells;
}

std::vector<std::size_t> first_points(std::size_t count) {
  std::vector<std::size_t> points(count);
  std::iota(points.begin(), points.end(), 0);
  return points;
}

void in_batches(std::span<const std::size_t> points, std::size_t size, const auto& work) {
  for (std::size_t first = 0; first < points.size(); first += size)
    work(points.subspan(first, std::min(size, points.size() - first)));
}

}  // namespace

GroupIntegral::GroupIntegral(Expr log_density, std::span<const Unknown> effects, std::span<const VarId> outer,
                             InnerResult result, double tolerance)
    : log_density_(std::move(log_density)),
      effects_(effects.begin(), effects.end()),
      outer_(outer.begin(), outer.end()),
      result_(result),
      allowed_error_(tolerance),
      inherited_(noise_of_logarithm(log_density_).error) {
  suits_hermite_ = is_bell_shaped(log_density_, effects);
  if (!suits_hermite_ && !spike_of(log_density_, effects)) return;
  density_.emplace(log_density_, effects, outer);
  starts_.assign(density_->groups(), density_->start_from(effects));
}

void GroupIntegral::evaluate(std::span<const double* const> args, std::span<double> out) const {
  const Outer outer = args.subspan(2);
  Points points = first_points(out.size());
  if (is_normaliser_ && density_) points = resolvable(outer, points, out);
  if (rule_) points = by_hermite(outer, std::move(points), out);
  if (density_ && effects_.size() == 1) points = by_sinh(outer, points, out);
  if (!points.empty()) by_panels(outer, points, out);
}

GroupIntegral::Points GroupIntegral::resolvable(Outer outer, const Points& points,
                                                std::span<double> out) const {
  const std::vector<Feature> priors = GroupDensity::At(*density_, outer, points).priors();
  Points left;
  for (std::size_t i = 0; i < points.size(); ++i) {
    out[points[i]] = kNaN;
    if (priors[i].width > 1000 * kEpsilon * std::abs(priors[i].centre)) left.push_back(points[i]);
  }
  return left;
}

GroupIntegral::Points GroupIntegral::by_hermite(Outer outer, Points points, std::span<double> out) const {
  const std::size_t groups = density_->groups();
  const std::size_t size = std::clamp<std::size_t>(std::bit_floor(1024 / groups), groups > 500 ? 8 : 32, 256);
  Points left;
  for (bool is_hasty = is_hasty_; !points.empty(); is_hasty = false) {
    in_batches(std::exchange(points, {}), size, [&](std::span<const std::size_t> own) {
      HermiteBatch batch({*density_, outer, own}, starts_);
      std::vector<bool> unsettled(own.size());
      if (is_hasty) {
        unsettled = batch.weigh_hastily(*rule_);
      } else {
        batch.settle(kMostSteps);
        batch.weigh(*rule_);
      }
      const std::vector<double> results = by_point(batch.results(result_), own.size());
      const std::vector<double> roughness = by_point(batch.roughness(), own.size());
      for (std::size_t i = 0; i < own.size(); ++i) {
        out[own[i]] = results[i];
        const double excess =
            std::isnan(results[i]) ? kInf : roughness[i] * importance(results[i]) / most_roughness_;
        const bool may_mend = is_hasty && (unsettled[i] || excess < kMostMendedExcess || excess == kInf);
        if (unsettled[i] || (excess > 1 && effects_.size() == 1))
          (may_mend ? points : left).push_back(own[i]);
      }
    });
  }
  return left;
}

SinhPasses GroupIntegral::sinh_passes() const {
  return {*density_,
          starts_,
          result_,
          effects_[0].scale(),
          kSinhShare * allowed_error_,
          important_.value_or(-kInf)};
}

GroupIntegral::Points GroupIntegral::by_sinh(Outer outer, const Points& points, std::span<double> out) const {
  const std::size_t groups = density_->groups();
  Points left;
  in_batches(points, std::clamp<std::size_t>(std::bit_floor(256 / groups), groups > 1000 ? 2 : 8, 128),
             [&](std::span<const std::size_t> own) {
               std::ranges::copy(sinh_passes().run(outer, own, out), std::back_inserter(left));
             });
  return left;
}

void GroupIntegral::by_panels(Outer outer, const Points& points, std::span<double> out) const {
  std::vector<std::vector<double>> columns(outer.size());
  std::vector<const double*> args;
  for (std::size_t j = 0; j < outer.size(); ++j) {
    for (const std::size_t i : points) columns[j].push_back(outer[j][i]);
    args.push_back(columns[j].data());
  }
  std::vector<double> results(points.size());
  panels().evaluate(args, results);
  for (std::size_t i = 0; i < points.size(); ++i) out[points[i]] = results[i];
}

const CompiledFunction& GroupIntegral::panels() const {
  compiled_([&] {
    const std::size_t groups = effects_[0].leaf.size();
    const double tolerance = std::max(allowed_error_ / static_cast<double>(groups), 1e-13);
    std::vector<Expr> terms;
    for (std::size_t group = 0; group < groups; ++group) {
      std::vector<Unknown> inner;
      std::vector<Expr> leaves;
      for (const Unknown& effect : effects_)
        leaves.push_back(inner.emplace_back(Unknown{effect.leaf.row(group), effect.guess}).leaf);
      const Abstraction formula(log_density_.row(group), leaves);
      terms.push_back(call(std::make_shared<InnerIntegral>(formula, inner, result_, tolerance),
                           formula.arguments_over(leaves[0])));
    }
    panels_.emplace(add_all(terms), outer_);
  });
  return panels_.value();
}

Estimate GroupIntegral::at(std::span<const double> args) const {
  const double value = evaluate_one(args);
  return noise() + Estimate{value, 8 * kEpsilon * std::abs(value)};
}

Bounds GroupIntegral::range() const {
  if (result_ == InnerResult::Mean) return Bounds::open(effects_[0].scale().lower, effects_[0].scale().upper);
  return result_ == InnerResult::Variance ? Bounds::open(0, kInf) : Bounds{-kInf, most_};
}

Estimate GroupIntegral::noise() const {
  if (effects_[0].discrete()) return {0, 1e-14 * static_cast<double>(effects_[0].leaf.size())};
  const double own = rule_ ? hermite_error_ : density_ ? kSinhShare * allowed_error_ : allowed_error_;
  return {0, own + inherited_, static_cast<int>(effects_.size())};
}

double GroupIntegral::cost() const {
  if (!density_) return panels().cost();
  if (!rule_) return density_->cost(sinh_passes().evaluations());
  const auto order = static_cast<double>(rule_->nodes.size());
  return density_->cost(effects_.size() == 1 ? (is_hasty_ ? 3 : 9) + order : 21 + order * order);
}

double GroupIntegral::importance(double value) const {
  return important_ && value < *important_ ? std::exp(value - *important_) : 1;
}

void GroupIntegral::be_rough() {
  if (suits_hermite_ && !rule_) rule_ = bell_rule(5);
}

void GroupIntegral::skip_hermite() {
  suits_hermite_ = false;
  rule_.reset();
  if (effects_.size() > 1) density_.reset();
}

void GroupIntegral::tune_like(const GroupIntegral& whole) {
  is_normaliser_ = result_ == InnerResult::LogIntegral;
  const std::size_t order = whole.rule_ ? whole.rule_->nodes.size() * 5 / 4 + 3 : kMostHermiteOrder + 1;
  if (!suits_hermite_ || order > kMostHermiteOrder) return skip_hermite();
  rule_ = bell_rule(order);
  most_roughness_ = kOutlyingSlack * whole.allowed_error_;
  hermite_error_ = whole.hermite_error_ / static_cast<double>(whole.starts_.size());
}

void GroupIntegral::tune(std::span<const double> points, double allowed_error) {
  if (!density_) return;
  allowed_error_ = allowed_error;
  const std::size_t count = outer_.empty() ? 1 : points.size() / outer_.size();
  std::vector<const double*> outer;
  for (std::size_t j = 0; j < outer_.size(); ++j) outer.push_back(&points[j * count]);
  GroupDensity::At density(*density_, outer, first_points(1));
  const std::vector<Feature> priors = density.priors();
  HermiteBatch at_peak(std::move(density), starts_);
  at_peak.settle(kMostSteps);
  for (std::size_t g = 0; g < starts_.size(); ++g) {
    const HermiteFrame frame = at_peak.frames().at(g);
    if (std::isfinite(frame.centre[0])) starts_[g] = {frame, priors[g]};
  }
  important_ = std::min(least_important(outer, first_points(count)), important_.value_or(kInf));
  if (suits_hermite_) choose_order(outer, first_points(count));
}

double GroupIntegral::least_important(Outer outer, const Points& points) const {
  HermiteBatch batch({*density_, outer, points}, starts_);
  batch.settle(kMostSteps);
  batch.weigh(bell_rule(3));
  const std::vector<double> totals = by_point(batch.results(InnerResult::LogIntegral), points.size());
  // A rare event's mass may lie as deep as a double allows, and deeper if a prior pulls against the groups.
  const double level = totals[0] - depth_.value_or(800 + 2 * (totals[0] - std::ranges::min(totals)));
  return std::isfinite(level) ? level : -kInf;
}

void GroupIntegral::choose_order(Outer outer, const Points& points) {
  const std::size_t count = points.size();
  const bool has_one = effects_.size() == 1;
  const auto fresh = [&] { return HermiteBatch({*density_, outer, points}, starts_); };
  is_hasty_ = has_one && std::ranges::count(fresh().weigh_hastily(bell_rule(5)), true) == 0;
  HermiteBatch batch = fresh();
  if (is_hasty_)
    batch.step();
  else
    batch.settle(kMostSteps);
  std::vector<std::vector<double>> results;
  std::vector<std::vector<double>> roughness;
  for (std::size_t k = 0; k < kOrders.size(); ++k) {
    if (has_one && k >= 2 && kOrders[k - 2] > kMostHermiteOrder) break;
    batch.weigh(bell_rule(kOrders[k]));
    results.push_back(batch.results(result_));
    roughness.push_back(by_point(batch.roughness(), count));
    if (k < 2 || kOrders[k - 2] < least_order_) continue;
    double worst = 0;
    double roughness_per_error = 1e3;
    for (std::size_t i = 0; i < count; ++i) {
      double total = 0;
      double next = 0;
      for (std::size_t cell = i; cell < results[k].size(); cell += count) {
        total += results[k - 2][cell] - results[k][cell];
        next += std::abs(results[k - 1][cell] - results[k][cell]);
      }
      const double error = std::abs(total) + next;
      // The points around the peak lie where there is less mass. For one effect, the next rule takes the far
      // ones.
      const double weight = i == 0 ? 1.5 : i < (count + 1) / 2 ? 0.3 : has_one ? 0 : 0.02;
      if (weight > 0)
        worst = std::isnan(error) ? kInf : std::max(worst, weight * importance(results[k][i]) * error);
      if (error > 0.01 * allowed_error_)
        roughness_per_error = std::min(roughness_per_error, roughness[k - 2][i] / error);
    }
    if (worst > allowed_error_) continue;
    hermite_error_ = std::max(hermite_error_, worst);
    rule_ = bell_rule(least_order_ = kOrders[k - 2]);
    most_roughness_ = std::min(most_roughness_, kOutlyingSlack * allowed_error_ * roughness_per_error);
    return;
  }
  skip_hermite();
}

}  // namespace bayes
