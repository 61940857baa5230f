#include "runtime/infer/space/hermite_integral.h"

#include <unordered_map>

#include <bit>
#include <numeric>
#include <utility>
#include "runtime/infer/graph/factor.h"
#include "stdlib/expr/kernels/kernels.h"
#include "stdlib/expr/kernels/wide.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

constexpr std::array<std::size_t, 14> kOrders = {3, 5, 7, 10, 14, 20, 28, 40, 56, 80, 112, 160, 224, 320};
constexpr int kMostIterations = 60;

constexpr VarId kHoistedIds = kPlaceholderIds + kIdBand / 2;

/// Adds the log weights to the terms, and takes away each cell's height.
BAYES_WIDE void level_terms(double* terms, std::span<const double> log_weights,
                            std::span<const double> heights) {
  for (const double log_weight : log_weights) {
#pragma omp simd
    for (std::size_t i = 0; i < heights.size(); ++i) terms[i] += log_weight - heights[i];
    terms += heights.size();
  }
}

/// Each cell's totals of its terms times 1, the first offset and its square.
using Totals = std::array<std::vector<double>, 3>;

BAYES_WIDE Totals add_terms(const double* terms, std::span<const Offset> offsets, std::size_t cells) {
  Totals totals = {std::vector<double>(cells), std::vector<double>(cells), std::vector<double>(cells)};
  double* const masses = totals[0].data();
  double* const firsts = totals[1].data();
  double* const seconds = totals[2].data();
  for (const Offset& offset : offsets) {
    const double x = offset[0];
#pragma omp simd
    for (std::size_t i = 0; i < cells; ++i) {
      const double term = terms[i] > 0 ? terms[i] : 0;
      masses[i] += term;
      firsts[i] += x * term;
      seconds[i] += x * x * term;
    }
    terms += cells;
  }
  return totals;
}

}  // namespace

std::size_t next_order(std::size_t order) {
  return order < 28 ? order * 5 / 4 + 3 : std::max<std::size_t>(order * 7 / 5, 56);
}

HermiteIntegral::Tapes HermiteIntegral::compile(const Expr& log_density, std::span<const Unknown> effects,
                                                std::span<const VarId> outer) {
  std::vector<VarId> own;
  std::unordered_map<VarId, Expr> stretched;
  Expr log_slopes = 0.0;
  for (const Unknown& effect : effects) {
    const Indices& ids = effect.leaf.ids();
    const Stretched all = stretch_between(Expr::variables(ids, Bounds::open(-kInf, kInf)),
                                          effect.scale().lower, effect.scale().upper);
    log_slopes = log_slopes + all.log_slope;
    for (std::size_t g = 0; g < ids.size(); ++g) {
      own.push_back(ids[g]);
      if (all.x.op() != Op::Variable) stretched[ids[g]] = all.x.row(g);
    }
  }
  const auto lookup = [&](VarId id) {
    return stretched.contains(id) ? std::optional(stretched[id]) : std::nullopt;
  };
  std::vector<VarId> sorted = own;
  std::sort(sorted.begin(), sorted.end());
  std::vector<Expr> shared;
  std::vector<VarId> inputs;
  const auto hoist = [&](const Expr& x) -> std::optional<Expr> {
    if (x.is_constant()) return x;
    // A short formula in data columns is quicker to repeat than to fetch.
    if (x.size() > effects[0].leaf.size() && x.depth() < 4 && x.op() != Op::Variable) return std::nullopt;
    const std::vector<VarId> used = variables_of(x);
    if (std::any_of(used.begin(), used.end(), [&](VarId id) { return contains(sorted, id); }))
      return std::nullopt;
    const Indices ids = Indices::range(kHoistedIds + static_cast<VarId>(inputs.size()), x.size());
    for (std::size_t i = 0; i < ids.size(); ++i) inputs.push_back(ids[i]);
    shared.push_back(x);
    return Expr::variables(ids, x.bounds());
  };
  const Expr total =
      rewrite((stretched.empty() ? log_density : substitute(log_density, lookup)) + log_slopes, hoist);
  inputs.insert(inputs.end(), own.begin(), own.end());
  return {Tape(shared, outer), Tape({&total, 1}, inputs)};
}

/// The work for a few outer points. Cell g * count + i is group g at point i.
class HermiteIntegral::Batch {
 public:
  Batch(const HermiteIntegral& owner, std::span<const double* const> outer,
        std::span<const std::size_t> points)
      : owner_(owner),
        count_(points.size()),
        cells_(owner.groups_ * count_),
        frames_(owner.starts_, count_, owner.effects_) {
    for (const double* values : outer) {
      for (const std::size_t i : points) inputs_.push_back(values[i]);
    }
    inputs_ = owner.tapes_.shared.run(inputs_, count_);
    inputs_.resize(inputs_.size() + owner.effects_ * cells_);
  }

  /// Returns whether every frame has settled.
  bool step() {
    evaluate(std::span(kStencil).first(owner_.effects_ == 1 ? 3 : 7));
    return frames_.improve(values_.data());
  }

  void settle() {
    for (int iteration = 0; iteration < kMostIterations; ++iteration) {
      if (step()) return;
    }
    frames_.give_up();
  }

  /// Weighs after one step. Returns the points at which the rule itself shows that to be too few.
  std::vector<std::size_t> weigh_hastily(const BellRule& rule) {
    step();
    weigh(rule);
    frames_.accept_balanced(totals_[1], totals_[2], totals_[0]);
    return frames_.unsettled_points();
  }

  /// Leaves each term over its cell's height in values_, and their totals in totals_.
  void weigh(const BellRule& rule) {
    offsets_.clear();
    std::vector<double> log_weights;
    const std::size_t order = rule.nodes.size();
    const bool has_two = owner_.effects_ == 2;
    for (std::size_t k = 0; k < (has_two ? order * order : order); ++k) {
      offsets_.push_back({rule.nodes[k % order], has_two ? rule.nodes[k / order] : 0});
      log_weights.push_back(rule.log_weights[k % order] + (has_two ? rule.log_weights[k / order] : 0));
    }
    evaluate(offsets_);
    const double* middle = &values_[order / 2 * (has_two ? order + 1 : 1) * cells_];
    heights_.assign(middle, middle + cells_);
    level_terms(values_.data(), log_weights, heights_);
    apply_in_place(Op::Exp, std::span(values_).first(offsets_.size() * cells_));
    totals_ = add_terms(values_.data(), offsets_, cells_);
  }

  /// Each cell's result, after weigh().
  [[nodiscard]] std::vector<double> results() const {
    if (owner_.result_ == InnerResult::LogIntegral) {
      std::vector<double> logs = totals_[0];
      frames_.scale_masses(logs);
      apply_in_place(Op::Log, logs);
      for (std::size_t cell = 0; cell < logs.size(); ++cell) logs[cell] += heights_[cell];
      return logs;
    }
    std::vector<double> moments(totals_[0].size());
    std::vector<double> places(offsets_.size());
    for (std::size_t cell = 0; cell < moments.size(); ++cell) {
      const HermiteFrame frame = frames_.at(cell);
      for (std::size_t k = 0; k < places.size(); ++k)
        places[k] = owner_.first_scale_.from_axis(frame.centre[0] + frame.factor[0] * offsets_[k][0]);
      const double* terms = &values_[cell];
      const auto average = [&](const auto& f) {
        double total = 0;
        for (std::size_t k = 0; k < places.size(); ++k)
          total += terms[k * cells_] > 0 ? terms[k * cells_] * f(places[k]) : 0;
        return total / totals_[0][cell];
      };
      const double mean = moments[cell] = average([](double x) { return x; });
      if (owner_.result_ == InnerResult::Variance)
        moments[cell] = average([&](double x) { return (x - mean) * (x - mean); });
    }
    return moments;
  }

  [[nodiscard]] HermiteFrame frame(std::size_t group, std::size_t point) const {
    return frames_.at(group * count_ + point);
  }

 private:
  void evaluate(std::span<const Offset> offsets) {
    values_.resize(std::max(values_.size(), offsets.size() * cells_));
    for (std::size_t k = 0; k < offsets.size(); ++k) {
      frames_.place(offsets[k], &inputs_[inputs_.size() - owner_.effects_ * cells_]);
      owner_.tapes_.groups.run(inputs_.data(), count_, count_, &values_[k * cells_]);
    }
  }

  const HermiteIntegral& owner_;
  std::size_t count_;
  std::size_t cells_;
  HermiteFrames frames_;
  std::vector<Offset> offsets_;
  std::vector<double> heights_;
  Totals totals_;
  /// What the groups share, then their effects.
  std::vector<double> inputs_;
  std::vector<double> values_;
};

HermiteIntegral::HermiteIntegral(const Expr& log_density, std::span<const Unknown> effects,
                                 std::span<const VarId> outer, InnerResult result, std::size_t order)
    : groups_(effects[0].leaf.size()),
      effects_(effects.size()),
      outer_(outer.size()),
      result_(result),
      first_scale_(effects[0].scale()),
      tapes_(compile(log_density, effects, outer)),
      rule_(bell_rule(order)),
      inherited_(noise_of(log_density).error) {
  HermiteFrame start;
  for (std::size_t j = 0; j < effects_; ++j) {
    const auto [centre, spread] = on_axis(effects[j].guess, effects[j].scale());
    start.centre[j] = centre;
    start.factor[2 * j] = spread;
  }
  starts_.assign(groups_, start);
}

void HermiteIntegral::evaluate(std::span<const double* const> args, std::span<double> out) const {
  const std::size_t per_batch =
      std::clamp<std::size_t>(std::bit_floor(1024 / groups_), groups_ > 500 ? 8 : 32, 256);
  std::vector<std::size_t> waiting(out.size());
  std::iota(waiting.begin(), waiting.end(), 0);
  for (bool is_hasty = is_hasty_; !waiting.empty(); is_hasty = false) {
    const std::vector<std::size_t> all = std::exchange(waiting, {});
    for (std::size_t first = 0; first < all.size(); first += per_batch) {
      const auto points = std::span(all).subspan(first, std::min(per_batch, all.size() - first));
      Batch batch(*this, args.subspan(2), points);
      if (is_hasty) {
        for (const std::size_t i : batch.weigh_hastily(rule_)) waiting.push_back(points[i]);
      } else {
        batch.settle();
        batch.weigh(rule_);
      }
      std::vector<double> cells = batch.results();
      for (std::size_t g = 1; g < groups_; ++g) {
        for (std::size_t i = 0; i < points.size(); ++i) cells[i] += cells[g * points.size() + i];
      }
      for (std::size_t i = 0; i < points.size(); ++i) out[points[i]] = cells[i];
    }
  }
}

Estimate HermiteIntegral::at(std::span<const double> args) const {
  std::vector<const double*> columns;
  for (const double& arg : args) columns.push_back(&arg);
  double value = 0;
  evaluate(columns, {&value, 1});
  return {value, 8 * kEpsilon * std::abs(value), static_cast<int>(effects_)};
}

Bounds HermiteIntegral::range() const {
  if (result_ == InnerResult::Mean) return Bounds::open(first_scale_.lower, first_scale_.upper);
  return result_ == InnerResult::Variance ? Bounds::open(0, kInf) : Bounds{-kInf, most_};
}

double HermiteIntegral::cost() const {
  const double evaluations =
      effects_ == 1 ? (is_hasty_ ? 3.0 : 9.0) + static_cast<double>(order()) : 21 + std::pow(order(), 2);
  return tapes_.shared.cost() + evaluations * (tapes_.groups.cost() + static_cast<double>(groups_));
}

bool HermiteIntegral::tune(std::span<const double> points, double allowed_error) {
  const std::size_t count = outer_ == 0 ? 1 : points.size() / outer_;
  std::vector<const double*> outer;
  for (std::size_t j = 0; j < outer_; ++j) outer.push_back(&points[j * count]);
  std::vector<std::size_t> all(count);
  std::iota(all.begin(), all.end(), 0);
  Batch at_peak(*this, outer, std::span(all).first(1));
  at_peak.settle();
  for (std::size_t g = 0; g < groups_; ++g) {
    if (std::isfinite(at_peak.frame(g, 0).centre[0])) starts_[g] = at_peak.frame(g, 0);
  }
  is_hasty_ = effects_ == 1 && Batch(*this, outer, all).weigh_hastily(bell_rule(5)).empty();
  Batch batch(*this, outer, all);
  if (is_hasty_)
    batch.step();
  else
    batch.settle();
  std::vector<std::vector<double>> results;
  const std::size_t most = effects_ == 1 ? kOrders.size() : kOrders.size() - 2;
  const std::size_t near_points = (count + 1) / 2;
  for (std::size_t k = 0; k < most; ++k) {
    batch.weigh(bell_rule(kOrders[k]));
    results.push_back(batch.results());
    if (k < 2) continue;
    // The points around the peak lie where there is less mass, so their errors count for less.
    double error = 0;
    for (std::size_t i = 0; i < count; ++i) {
      double total = 0;
      for (std::size_t g = 0; g < groups_; ++g)
        total += results[k - 2][g * count + i] - results[k][g * count + i];
      double next = 0;
      for (std::size_t g = 0; g < groups_; ++g)
        next += std::abs(results[k - 1][g * count + i] - results[k][g * count + i]);
      // A bounded integral is averaged, not multiplied, so where it is small its error counts for less.
      const double share = most_ < kInf ? std::min(1.0, std::exp(results[k][i] - results[k][0])) : 1;
      const double own = share * (std::abs(total) + next) * (i == 0 ? 1.5 : i < near_points ? 0.3 : 0.02);
      error = std::isnan(own) ? kInf : std::max(error, own);
    }
    if (error <= allowed_error && kOrders[k - 2] >= least_order_) {
      rule_ = bell_rule(least_order_ = kOrders[k - 2]);
      noise_ = std::max(noise_, error);
      return true;
    }
  }
  return false;
}

}  // namespace bayes
