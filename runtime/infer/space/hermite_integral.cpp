#include "runtime/infer/space/hermite_integral.h"

#include <unordered_map>

#include "runtime/infer/graph/factor.h"
#include "stdlib/expr/kernels/kernels.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

using Offset = std::array<double, 2>;

constexpr double kStep = 0.5;
constexpr std::array<Offset, 7> kStencil = {
    {{0, 0}, {kStep, 0}, {-kStep, 0}, {0, kStep}, {0, -kStep}, {kStep, kStep}, {-kStep, -kStep}}};
constexpr std::array<std::size_t, 10> kOrders = {3, 5, 7, 10, 14, 20, 28, 40, 56, 80};
constexpr int kMostIterations = 60;

constexpr VarId kHoistedIds = kPlaceholderIds + kIdBand / 2;

}  // namespace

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
  Batch(const HermiteIntegral& owner, std::span<const double* const> outer, std::size_t first,
        std::size_t count)
      : owner_(owner), count_(count) {
    for (const double* values : outer) inputs_.insert(inputs_.end(), values + first, values + first + count);
    shared_ = owner.tapes_.shared.run(inputs_, count);
    for (const Frame& start : owner.starts_) frames_.insert(frames_.end(), count, start);
    std::vector<Search> searches(frames_.size());
    const auto stencil = std::span(kStencil).first(owner.effects_ == 1 ? 3 : 7);
    for (int iteration = 0; iteration <= kMostIterations; ++iteration) {
      evaluate(stencil);
      bool settled = true;
      for (std::size_t g = 0, cell = 0; g < owner.groups_; ++g) {
        for (std::size_t i = 0; i < count; ++i, ++cell) {
          if (searches[cell].done) continue;
          improve(frames_[cell], searches[cell], &values_[g * stencil.size() * count + i]);
          settled = settled && searches[cell].done;
          if (iteration == kMostIterations && !searches[cell].done) frames_[cell].centre[0] = kNaN;
        }
      }
      if (settled) break;
    }
    for (const Search& search : searches) heights_.push_back(search.height);
  }

  /// Each cell's result.
  std::vector<double> integrate(const HermiteRule& rule) {
    std::vector<Offset> offsets;
    std::vector<double> log_weights;
    const std::size_t order = rule.nodes.size();
    for (std::size_t k = 0; k < (owner_.effects_ == 1 ? order : order * order); ++k) {
      offsets.push_back({rule.nodes[k % order], owner_.effects_ == 1 ? 0 : rule.nodes[k / order]});
      log_weights.push_back(rule.log_weights[k % order] +
                            (owner_.effects_ == 1 ? 0 : rule.log_weights[k / order]));
    }
    evaluate(offsets);
    const auto each_term = [&](const auto& f) {
      double* term = values_.data();
      for (std::size_t g = 0; g < owner_.groups_; ++g) {
        for (std::size_t k = 0; k < offsets.size(); ++k) {
          for (std::size_t i = 0; i < count_; ++i) f(g * count_ + i, k, *term++);
        }
      }
    };
    each_term(
        [&](std::size_t cell, std::size_t k, double& term) { term += log_weights[k] - heights_[cell]; });
    apply_in_place(Op::Exp, values_);
    const auto total_of = [&](const auto& weight) {
      std::vector<double> totals(frames_.size());
      each_term([&](std::size_t cell, std::size_t k, double term) {
        totals[cell] += term > 0 ? term * weight(cell, k) : 0;
      });
      return totals;
    };
    std::vector<double> masses = total_of([](std::size_t, std::size_t) { return 1.0; });
    if (owner_.result_ == InnerResult::LogIntegral) {
      for (std::size_t cell = 0; cell < masses.size(); ++cell)
        masses[cell] *= frames_[cell].factor[0] * frames_[cell].factor[2];
      apply_in_place(Op::Log, masses);
      for (std::size_t cell = 0; cell < masses.size(); ++cell) masses[cell] += heights_[cell];
      return masses;
    }
    const auto x = [&](std::size_t cell, std::size_t k) {
      return owner_.first_scale_.from_axis(frames_[cell].centre[0] + frames_[cell].factor[0] * offsets[k][0]);
    };
    std::vector<double> means =
        total_of([&](std::size_t cell, std::size_t k) { return x(cell, k) / masses[cell]; });
    if (owner_.result_ == InnerResult::Mean) return means;
    return total_of([&](std::size_t cell, std::size_t k) {
      return std::pow(x(cell, k) - means[cell], 2) / masses[cell];
    });
  }

  [[nodiscard]] const Frame& frame(std::size_t group, std::size_t point) const {
    return frames_[group * count_ + point];
  }

 private:
  struct Search {
    Offset previous = {};
    double height = -kInf;
    bool done = false;
  };

  /// Leaves the value of group g at offset k and point i in values_[(g * offsets + k) * count + i].
  void evaluate(std::span<const Offset> offsets) {
    const std::size_t lanes = offsets.size() * count_;
    inputs_.resize((shared_.size() / count_ + owner_.effects_ * owner_.groups_) * lanes);
    double* input = inputs_.data();
    for (std::size_t row = 0; row < shared_.size(); row += count_) {
      for (std::size_t k = 0; k < offsets.size(); ++k) input = std::copy_n(&shared_[row], count_, input);
    }
    for (std::size_t effect = 0; effect < owner_.effects_; ++effect) {
      for (std::size_t g = 0; g < owner_.groups_; ++g) {
        for (const auto [a, b] : offsets) {
          for (const Frame& f : std::span(frames_).subspan(g * count_, count_)) {
            *input++ =
                effect == 0 ? f.centre[0] + f.factor[0] * a : f.centre[1] + f.factor[1] * a + f.factor[2] * b;
          }
        }
      }
    }
    values_.resize(owner_.groups_ * lanes);
    owner_.tapes_.groups.run(inputs_.data(), lanes, lanes, values_.data());
  }

  /// One step of Newton's method, in the frame's own coordinates. `at` has the stencil's values, `count`
  /// apart.
  void improve(Frame& frame, Search& search, const double* at) const {
    const auto rise = [&](std::size_t k) { return at[k * count_] - at[0]; };
    if (!(at[0] >= search.height - 0.1 - 1e-12 * std::abs(search.height)) || at[0] == -kInf) {
      search.done = search.height == -kInf;
      for (const std::size_t j : {0, 1})
        frame.centre[j] = search.previous[j] + 0.25 * (frame.centre[j] - search.previous[j]);
      return;
    }
    search = {frame.centre, at[0]};
    const bool has_two = owner_.effects_ == 2;
    constexpr double kArea = kStep * kStep;
    constexpr double kLeast = 1.0 / 25;
    const double a = -(rise(1) + rise(2)) / kArea;
    const double c = has_two ? std::max(-(rise(3) + rise(4)) / kArea, kLeast) : 1;
    const double b = has_two ? (-(rise(5) + rise(6)) / kArea - a - c) / 2 : 0;
    if (!std::isfinite(a + b + c)) {
      frame.factor = {0.1 * frame.factor[0], 0.1 * frame.factor[1], has_two ? 0.1 * frame.factor[2] : 1};
      return;
    }
    // The lower factor of the inverse of the curvature, and the step in the coordinates that it defines.
    const double first = 1 / std::sqrt(std::max(has_two ? a - b * b / c : a, kLeast));
    const double mixed = has_two ? -b / c * first : 0;
    const double second = has_two ? 1 / std::sqrt(c) : 1;
    const double second_slope = has_two ? (rise(3) - rise(4)) / (2 * kStep) : 0;
    const Offset step = {first * (rise(1) - rise(2)) / (2 * kStep) + mixed * second_slope,
                         second * second_slope};
    frame.factor = {frame.factor[0] * first, frame.factor[1] * first + frame.factor[2] * mixed,
                    frame.factor[2] * second};
    frame.centre[0] += frame.factor[0] * step[0];
    frame.centre[1] += frame.factor[1] * step[0] + frame.factor[2] * step[1];
    search.done = std::abs(step[0]) + std::abs(step[1]) < 0.7 &&
                  std::abs(first - 1) + std::abs(mixed) + std::abs(second - 1) < 0.4;
  }

  const HermiteIntegral& owner_;

  std::size_t count_;
  std::vector<Frame> frames_;
  std::vector<double> heights_;
  std::vector<double> shared_;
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
      rule_(hermite_rule(order)) {
  Frame start;
  for (std::size_t j = 0; j < effects_; ++j) {
    const auto [centre, spread] = on_axis(effects[j].guess, effects[j].scale());
    start.centre[j] = centre;
    start.factor[2 * j] = spread;
  }
  starts_.assign(groups_, start);
}

void HermiteIntegral::evaluate(std::span<const double* const> args, std::span<double> out) const {
  const std::size_t per_batch =
      std::clamp<std::size_t>(50000 / (groups_ * effects_ * effects_ * order()), 8, 32);
  for (std::size_t first = 0; first < out.size(); first += per_batch) {
    const std::size_t count = std::min(per_batch, out.size() - first);
    const std::vector<double> cells = Batch(*this, args.subspan(2), first, count).integrate(rule_);
    std::fill_n(&out[first], count, 0.0);
    for (std::size_t g = 0; g < groups_; ++g) {
      for (std::size_t i = 0; i < count; ++i) out[first + i] += cells[g * count + i];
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
  return result_ == InnerResult::Variance ? Bounds::open(0, kInf) : Bounds{};
}

double HermiteIntegral::cost() const {
  const double evaluations = effects_ == 1 ? 9.0 + static_cast<double>(order()) : 21 + std::pow(order(), 2);
  return tapes_.shared.cost() + evaluations * (tapes_.groups.cost() + 2 * static_cast<double>(groups_));
}

bool HermiteIntegral::tune(std::span<const double> points, double allowed_error) {
  const std::size_t count = outer_ == 0 ? 1 : points.size() / outer_;
  std::vector<const double*> outer;
  for (std::size_t j = 0; j < outer_; ++j) outer.push_back(&points[j * count]);
  const Batch at_peak(*this, outer, 0, 1);
  for (std::size_t g = 0; g < groups_; ++g) {
    if (std::isfinite(at_peak.frame(g, 0).centre[0])) starts_[g] = at_peak.frame(g, 0);
  }
  Batch batch(*this, outer, 0, count);
  std::vector<std::vector<double>> results;
  const std::size_t most = effects_ == 1 ? kOrders.size() : kOrders.size() - 2;
  for (std::size_t k = 0; k < most; ++k) {
    results.push_back(batch.integrate(hermite_rule(kOrders[k])));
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
      const double own = (std::abs(total) + next) * (i == 0 ? 1.5 : 0.3);
      error = std::isnan(own) ? kInf : std::max(error, own);
    }
    if (error <= allowed_error && kOrders[k - 2] >= least_order_) {
      rule_ = hermite_rule(least_order_ = kOrders[k - 2]);
      noise_ = std::max(noise_, error);
      return true;
    }
  }
  return false;
}

}  // namespace bayes
