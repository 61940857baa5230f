// When a link can be far narrower than the core unknown that it follows, as a group's effect is when the
// spread between groups nears 0, no fixed nodes resolve it. That unknown, the leader, is then integrated
// afresh around each value of the quantity, at each node of the others.

#include "runtime/infer/marginals/numeric.h"
#include "runtime/infer/space/groups/group_integral.h"
#include "runtime/infer/space/tabulated.h"
#include "runtime/marginal/intervals.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

/// The unknown that moves the location most, apart from the one that moves the scale most.
std::size_t leader_of(const std::array<Expr, 2>& frame, std::span<const Unknown> unknowns) {
  std::vector<double> merits = swings(values_around(frame[0], unknowns, 1));
  const std::vector<double> widenings = swings(values_around(frame[1], unknowns, 1));
  merits[std::ranges::max_element(widenings) - widenings.begin()] = -1;
  return std::ranges::max_element(merits) - merits.begin();
}

/// Roughly the peak and width, on a scale's axis, of the part of a normal that lies within the scale's
/// bounds.
std::array<Expr, 2> on_axis_of(const Scale& scale, const std::array<Expr, 2>& normal) {
  if (scale.lower == -kInf && scale.upper == kInf) return normal;
  const auto& [mean, sd] = normal;
  Expr centre = 0.0;
  Expr variance = 0.0;
  for (const auto& [bound, side] : {std::pair(scale.lower, 1.0), std::pair(scale.upper, -1.0)}) {
    if (std::isinf(bound)) continue;
    const Expr depth = side * (mean - bound) / sd;
    const Expr distance = softplus(depth) + 1.0 / (1.0 + softplus(-depth));
    centre = centre + side * log(sd * distance);
    variance = variance + 1.0 / (1.0 + square(distance));
  }
  return {centre, sqrt(variance)};
}

class Recentring {
 public:
  Recentring(Engine& engine, const Space& core, const std::array<Expr, 2>& frame)
      : engine_(engine), core_(core), others_(core.problem().unknowns) {
    const auto leader = others_.begin() + static_cast<std::ptrdiff_t>(leader_of(frame, others_));
    leader_ = *leader;
    others_.erase(leader);
  }

  /// Returns false if some condition ties the leader to another unknown.
  bool take_conditions() {
    Window window{leader_.leaf.bounds().lower, leader_.leaf.bounds().upper};
    for (const Expr& condition : core_.problem().conditions) {
      if (!depends_on(condition, leader_.id())) {
        conditions_.push_back(condition);
        continue;
      }
      const auto solved = solve_comparison(condition, leader_.leaf);
      if (!solved || !solved->lower.is_constant() || !solved->upper.is_constant()) return false;
      window.intersect(*solved);
    }
    leader_.leaf = Expr::variable(leader_.id(), Bounds::open(window.lower.value(), window.upper.value()));
    return true;
  }

  MarginalPtr marginal(NarrowLink link, const Unknown& point) {
    if (link.mean) keep_above_rounding(link);
    const SpacePtr rest = rest_of_core();
    std::vector<Unknown> outer = others_;
    outer.push_back(point);
    const Expr joint = integral(tabulated(core_.problem().log_density + link.log_density, point.id()),
                                leader_given(link.frame, point.leaf), outer);
    const double tolerance = core_.tolerance();
    for (int refinement = 0; refinement < 3; ++refinement) {
      const Cloud cloud = cloud_of(rest, refinement);
      if (!cloud.nodes) break;
      MarginalPtr found = mixture_marginal(cloud, joint - rest->problem().log_density, point, tolerance);
      if (found && shortfall(*found, tolerance) <= 1) return found;
    }
    return nullptr;
  }

 private:
  [[nodiscard]] double leader_sd() const { return (leader_.guess.high - leader_.guess.low) / 2; }

  /// Once the link is this much narrower than the leader, narrowing it more changes the result by the square
  /// of that, and soon leaves only rounding. So the link sees the unknown that narrows it stop there.
  void keep_above_rounding(NarrowLink& link) const {
    for (const Unknown& other : others_) {
      // A concentration that grows brings terms as large as itself, which cancel, so it stops sooner.
      if (hold(link, other, -1, 1e-5) || hold(link, other, 1, 3e-4)) return;
    }
  }

  /// False if the link does not narrow to that share of the leader's spread as the unknown goes that way.
  bool hold(NarrowLink& link, const Unknown& other, double way, double share) const {
    const double furthest = 100 * way;
    const std::vector<Unknown>& all = core_.problem().unknowns;
    const double least = share * std::ranges::max(swings(values_around(link.frame[0], all, 1)));
    const auto at = [&](const Expr& formula, double spreads) {
      return values_around(substitute(formula, other.id(), other.typical(spreads)), all, 0)[0];
    };
    if (!(std::abs(at(link.frame[1], furthest)) < least)) return false;
    double spreads = 0;
    while (!(std::abs(at(link.frame[1], spreads)) < least)) spreads += 0.5 * way;
    // It must not move the link as well.
    if (!(std::abs(at(link.mean.value(), spreads) - at(link.mean.value(), furthest)) < 1e-3 * least))
      return false;
    const Expr held = (way < 0 ? max : min)(other.leaf, other.typical(spreads));
    for (Expr* formula : {&link.log_density, &link.frame[0], &link.frame[1]})
      *formula = substitute(*formula, other.id(), held);
    return true;
  }

  /// Where the leader would lie given the quantity, if both were normal and the one linear in the other.
  [[nodiscard]] std::array<Expr, 2> leader_given(const std::array<Expr, 2>& frame,
                                                 const Expr& quantity) const {
    const double middle = leader_.guess.middle;
    const double sd = leader_sd();
    const auto at = [&](const Expr& x, double sds) { return substitute(x, leader_.id(), middle + sds * sd); };
    const Expr swing = (at(frame[0], 1) - at(frame[0], -1)) / 2.0;
    const Expr noise = abs(at(frame[1], 0));
    const Expr variance = square(swing) + square(noise);
    return {middle + sd * swing * (quantity - at(frame[0], 0)) / variance, sd * noise / sqrt(variance)};
  }

  /// All groups share it.
  SpacePtr rest_of_core() {
    // Fewer dimensions are held to a finer share of the tolerance, which these nodes are too costly for.
    const double slack = others_.size() == 1 ? 100 : 1;
    return engine_.reduced_cores.get(mix(core_.problem().hash(), leader_.id()), [&] {
      return std::make_shared<const Space>(
          Problem{others_,
                  integral(core_.problem().log_density, {leader_.guess.middle, leader_sd()}, others_),
                  conditions_, core_.log_integral()},
          Accuracy{slack * core_.tolerance()});
    });
  }

  /// The formula with tables in place of its costly calls that use the leader and not the given variable.
  Expr tabulated(const Expr& formula, VarId unwanted) {
    return rewrite(formula, [&](const Expr& x) -> std::optional<Expr> {
      if (x.op() != Op::Call || x.size() > 1 || x.function()->cost() < 60 || !depends_on(x, leader_.id()) ||
          depends_on(x, unwanted))
        return std::nullopt;
      std::vector<Expr> args = {leader_.leaf};
      std::vector<VarId> ids = {leader_.id()};
      for (const Unknown& other : others_) ids.push_back(args.emplace_back(other.leaf).ids()[0]);
      const std::uint64_t key = mix(mix(core_.problem().hash(), leader_.id()), x.hash());
      return engine_.tables.get(
          key, [&] { return call(std::make_shared<Tabulated>(x, ids, leader_.guess), args); });
    });
  }

  /// The leader's bounds, and between them a corner of its prior.
  [[nodiscard]] std::vector<double> edges() const {
    const Scale scale = leader_.scale();
    for (const Expr& kink : kinks_of(core_.problem().log_density)) {
      const auto zero = kink.size() == 1 ? invert(kink, leader_.id(), 0.0) : std::nullopt;
      if (zero && zero->x.is_constant() && std::isfinite(scale.to_axis(zero->x.value())))
        return {scale.lower, zero->x.value(), scale.upper};
    }
    return {scale.lower, scale.upper};
  }

  /// Over the leader, which lies roughly as a normal with this mean and sd does.
  [[nodiscard]] Expr integral(const Expr& log_integrand, const std::array<Expr, 2>& normal,
                              std::span<const Unknown> outer) const {
    const Unknown inner = {Expr::variable(leader_.id(), Bounds::open(-kInf, kInf)), {-1, 0, 1}};
    const std::vector<double> ends = edges();
    Expr total;
    for (std::size_t i = 0; i + 1 < ends.size(); ++i) {
      const auto [centre, width] = on_axis_of({ends[i], ends[i + 1]}, normal);
      const Stretched leader = stretch_between(centre + width * inner.leaf, ends[i], ends[i + 1]);
      const Expr within = substitute(log_integrand, leader_.id(),
                                     Expr::variable(leader_.id(), Bounds::open(ends[i], ends[i + 1])));
      const Expr piece = tuned_integral(
          substitute(within, leader_.id(), leader.x) + leader.log_slope + log(width), inner, outer);
      total = i == 0 ? piece : log_add_exp(total, piece);
    }
    return total;
  }

  [[nodiscard]] Expr tuned_integral(const Expr& log_integrand, const Unknown& inner,
                                    std::span<const Unknown> outer) const {
    constexpr double kNegligibleDepth = 25;
    const double tolerance = 0.01 * core_.tolerance();
    const Abstraction formula(log_integrand, {&inner.leaf, 1});
    std::vector<VarId> ids;
    for (const Unknown& unknown : outer) ids.push_back(unknown.id());
    const auto rule = std::make_shared<GroupIntegral>(
        formula.body, std::span(&inner, 1), formula.placeholders, InnerResult::LogIntegral, tolerance);
    rule->relax_below(kNegligibleDepth);
    rule->tune(Tape(formula.arguments, ids).run(tuning_points(outer), 1 + 4 * outer.size()), tolerance);
    return call(rule, formula.arguments_over(inner.leaf));
  }

  static std::vector<double> tuning_points(std::span<const Unknown> outer) {
    const std::size_t n = outer.size();
    std::vector<double> points;
    for (std::size_t j = 0; j < n; ++j) {
      points.push_back(outer[j].typical(0));
      for (const double reach : {2.5, 4.0}) {
        for (std::size_t k = 0; k < 2 * n; ++k)
          points.push_back(outer[j].typical(k / 2 != j ? 0 : k % 2 == 0 ? -reach : reach));
      }
    }
    return points;
  }

  Engine& engine_;
  const Space& core_;
  std::vector<Unknown> others_;
  Unknown leader_;
  /// On the others.
  std::vector<Expr> conditions_;
};

}  // namespace

MarginalPtr recentred_marginal(Engine& engine, const Space& core, const NarrowLink& link,
                               const Unknown& point) {
  const Problem& problem = core.problem();
  const std::size_t dimension = problem.continuous_dimension();
  if (dimension < 2 || dimension > kMostLatticeAxes || dimension < problem.unknowns.size()) return nullptr;
  try {
    Recentring recentring(engine, core, link.frame);
    return recentring.take_conditions() ? recentring.marginal(link, point) : nullptr;
  } catch (const Refusal&) {
    return nullptr;
  }
}

}  // namespace bayes
