#include "runtime/infer/marginals/by_levels.h"

#include <numeric>

#include "runtime/marginal/end_density.h"
#include "runtime/marginal/intervals.h"
#include "runtime/quadrature/level_sets.h"
#include "runtime/quadrature/spokes.h"
#include "runtime/quadrature/uphill.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"
#include "stdlib/work/once.h"

namespace bayes {
namespace {

/// Interpolation needs shorter steps than the trapezoid rule does, unless a level set touches the lines.
constexpr std::array<TransectSteps, 4> kSteps = {{{0.15, 0.35}, {0.09, 0.2}, {0.09, 0.03}, {0.09, 0.006}}};
constexpr std::array<TransectSteps, 4> kSpokeSteps = {
    {{0.15, 0.3}, {0.09, 0.17}, {0.07, 0.11}, {0.05, 0.02}}};
constexpr double kHopelessExcess = 1e4;
constexpr std::size_t kMostRoughSteps = 2000;

struct Subject {
  SpacePtr space;
  Tape quantity;
  Bounds range;
  /// At each refinement.
  std::function<Layout(std::size_t)> layout = {};
  double patience = 1;
};

class LevelMarginal final : public Marginal {
 public:
  /// Null if those steps would take too long.
  static MarginalPtr of(const Subject& subject, std::size_t refinement) {
    const Space& space = *subject.space;
    auto transects = transects_of(space.integrand(), subject.quantity, space.peaks()[0],
                                  subject.layout(refinement), subject.patience);
    return transects ? std::make_shared<LevelMarginal>(subject, refinement, std::move(*transects)) : nullptr;
  }

  LevelMarginal(Subject subject, std::size_t refinement, Transects transects)
      : subject_(std::move(subject)), refinement_(refinement), transects_(std::move(transects)) {
    const Space& space = *subject_.space;
    doubt_ = {0, transects_.doubt_beside(space.rough_log_integral()) + space.noise().error,
              std::max(static_cast<int>(space.chart().axes.size()), space.noise().dimension)};
    std::size_t steps = 0;
    for (const Transects::Line& line : transects_.lines) steps += line.mass.size();
    const std::size_t stride = steps / kMostRoughSteps + 1;
    for (const auto& [quantity, mass] : transects_.lines) {
      for (std::size_t i = 0; i + 1 < mass.size(); ++i) {
        const double middle = std::midpoint(quantity[i], quantity[i + 1]);
        const double share = std::abs(mass[i + 1] - mass[i]);
        if (std::isnan(middle)) doubt_.error += share;
        if (--steps % stride == 0 && std::isfinite(middle)) rough_cdf_.emplace_back(middle, share);
      }
    }
    std::ranges::sort(rough_cdf_);
    for (std::size_t i = 1; i < rough_cdf_.size(); ++i) rough_cdf_[i].second += rough_cdf_[i - 1].second;
    spread_ = rough_quantile(0.75) - rough_quantile(0.25);
  }

  Tails tails(double x) const override {
    if (x <= subject_.range.lower || x >= subject_.range.upper)
      return x <= subject_.range.lower ? Tails{{0}, {1}} : Tails{{1}, {0}};
    const Estimate below = cut_at(x).below + doubt_;
    return {below, Estimate{1} - below};
  }

  Estimate density(double x) const override {
    if (x < subject_.range.lower || x > subject_.range.upper || std::isinf(x)) return {};
    if (x == subject_.range.lower || x == subject_.range.upper) {
      return density_at_end([&](double tail) {
        return inner_density(quantile(x == subject_.range.lower ? tail : 1 - tail).value);
      });
    }
    return inner_density(x);
  }

  Estimate probability(double /*x*/) const override { return {}; }
  Bounds support() const override { return subject_.range; }
  bool has_density() const override { return true; }
  bool has_cheap_quantiles() const override { return true; }
  double guess_quantile(double p) const override { return rough_quantile(p); }

 private:
  [[nodiscard]] Level cut_at(double x) const {
    return levels_.get(bits(x), [&] { return level_at(transects_, x); });
  }

  [[nodiscard]] Estimate inner_density(double x) const {
    const Estimate own = cut_at(x).density;
    const Estimate doubt{0, doubt_.error * (own.value + 1 / spread_), doubt_.dimension};
    // A density needs shorter steps than the probabilities do.
    if (refinement_ > 0 || own.error <= std::max(0.5 * subject_.space->tolerance() * own.value, doubt.error))
      return own + doubt;
    has_finer_([&] { finer_ = of(subject_, 1); });
    return finer_ ? finer_->density(x) : own + doubt;
  }

  [[nodiscard]] double rough_quantile(double p) const {
    if (rough_cdf_.empty()) return kNaN;
    return std::ranges::lower_bound(rough_cdf_, p * rough_cdf_.back().second, {}, &Point::second)->first;
  }

  using Point = std::pair<double, double>;

  Subject subject_;
  std::size_t refinement_;
  Transects transects_;
  /// What the lines cannot show: mass that they missed, and errors in the density itself.
  Estimate doubt_;
  std::vector<Point> rough_cdf_;
  double spread_ = 0;
  mutable Memo<Level> levels_{4096};
  mutable Once has_finer_;
  mutable MarginalPtr finer_;
};

bool has_sharp_density(const Marginal& marginal, double tolerance) {
  return std::ranges::all_of(std::array{0.25, 0.5, 0.75}, [&](double p) {
    const Estimate density = marginal.density(marginal.quantile(p).value);
    return density.error <= tolerance * density.value;
  });
}

/// With `needs_density`, that too must meet the tolerance once the first steps have failed.
MarginalPtr first_sharp(const Subject& subject, std::size_t refinements, bool needs_density) {
  const double tolerance = subject.space->tolerance();
  for (std::size_t refinement = 0; refinement < refinements; ++refinement) {
    MarginalPtr marginal = LevelMarginal::of(subject, refinement);
    const double excess = marginal ? shortfall(*marginal, tolerance) : kInf;
    if (excess <= 1 && (refinement == 0 || !needs_density || has_sharp_density(*marginal, tolerance)))
      return marginal;
    if (!(excess < kHopelessExcess)) break;
  }
  return nullptr;
}

}  // namespace

bool is_by_levels(const Marginal& marginal) {
  return dynamic_cast<const LevelMarginal*>(&marginal) != nullptr;
}

MarginalPtr marginal_by_levels(const SpacePtr& space, const Expr& q, const Bounds& range, bool is_last_hope) {
  const Expr on_axes = space->chart().on_axes(q);
  if (space->rule() != Space::Rule::Lattice || space->chart().axes.size() < 2 || !kinks_of(on_axes).empty() ||
      noise_of(q).error > 0 || any_node(q, is_bump))
    return nullptr;
  const auto found = StandardFrame::of(space->peaks()[0], *space->nodes(0));
  if (!found) return nullptr;
  const StandardFrame& frame = *found;
  Subject subject{space, Tape({&on_axes, 1}, space->integrand().ids()), range};
  const std::size_t refinements = is_last_hope ? kSteps.size() : 2;
  if (const auto hub = hub_of(subject.quantity, frame)) {
    // What comes next takes many seconds.
    subject.patience = is_last_hope ? 5 : 1;
    subject.layout = [frame, hub = *hub](std::size_t k) { return spokes(frame, hub, kSpokeSteps[k]); };
    if (auto marginal = first_sharp(subject, refinements, !is_last_hope)) return marginal;
  }
  const auto direction = uphill(subject.quantity, frame);
  if (!direction) return nullptr;
  subject.patience = 1;
  subject.layout = [frame, unit = *direction](std::size_t k) {
    return parallel_lines(frame, unit, kSteps[k]);
  };
  return first_sharp(subject, refinements, true);
}

}  // namespace bayes
