// When a link can be far narrower than the core unknown that it follows, as a group's effect is when the
// spread between groups nears 0, no fixed nodes resolve it. That unknown, the leader, is then integrated
// afresh around each value of the quantity, at each node of the others.

#include "runtime/infer/marginals/numeric.h"
#include "runtime/infer/space/groups/group_integral.h"
#include "runtime/infer/space/tabulated.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

/// The unknown that moves the location most, apart from the one that moves the scale most.
std::size_t leader_of(const std::array<Expr, 2>& frame, std::span<const Unknown> unknowns) {
  const auto swings_of = [&](const Expr& x) {
    const std::vector<double> moved = values_around(x, unknowns, 1);
    std::vector<double> swings;
    for (std::size_t i = 1; i < moved.size(); i += 2)
      swings.push_back(std::fmax(std::abs(moved[i + 1] - moved[i]), 0.0));
    return swings;
  };
  std::vector<double> merits = swings_of(frame[0]);
  const std::vector<double> widenings = swings_of(frame[1]);
  merits[std::ranges::max_element(widenings) - widenings.begin()] = -1;
  return std::ranges::max_element(merits) - merits.begin();
}

class Recentring {
 public:
  Recentring(Engine& engine, const Space& core, const std::array<Expr, 2>& frame)
      : engine_(engine), core_(core), others_(core.problem().unknowns) {
    const auto leader = others_.begin() + static_cast<std::ptrdiff_t>(leader_of(frame, others_));
    leader_ = *leader;
    others_.erase(leader);
  }

  MarginalPtr marginal(const Expr& log_conditional, const std::array<Expr, 2>& frame, const Unknown& point) {
    const SpacePtr rest = rest_of_core();
    std::vector<Unknown> outer = others_;
    outer.push_back(point);
    Expr log_joint = tabulated(core_.problem().log_density + log_conditional, point.id());
    Unknown inner = leader_;
    if (leader_.leaf.bounds().lower == -kInf && leader_.leaf.bounds().upper == kInf) {
      const auto [centre, width] = leader_given(frame, point.leaf);
      log_joint = substitute(log_joint, leader_.id(), centre + width * leader_.leaf) + log(width);
      inner.guess = {-1, 0, 1};
    }
    const Expr joint = integral(log_joint, inner, outer);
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
  /// Where the leader would lie given the quantity, if both were normal and the one linear in the other.
  [[nodiscard]] std::array<Expr, 2> leader_given(const std::array<Expr, 2>& frame,
                                                 const Expr& quantity) const {
    const double middle = leader_.guess.middle;
    const double sd = (leader_.guess.high - leader_.guess.low) / 2;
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
          Problem{others_, integral(core_.problem().log_density, leader_, others_), {}, core_.log_integral()},
          Accuracy{slack * core_.tolerance()});
    });
  }

  /// The formula with tables in place of its costly calls that use the leader and not the given variable.
  Expr tabulated(const Expr& formula, VarId unwanted) {
    return rewrite(formula, [&](const Expr& x) -> std::optional<Expr> {
      if (x.op() != Op::Call || x.size() > 1 || x.node().function->cost() < 60 ||
          !depends_on(x, leader_.id()) || depends_on(x, unwanted))
        return std::nullopt;
      std::vector<Expr> args = {leader_.leaf};
      std::vector<VarId> ids = {leader_.id()};
      for (const Unknown& other : others_) ids.push_back(args.emplace_back(other.leaf).ids()[0]);
      const std::uint64_t key = mix(mix(core_.problem().hash(), leader_.id()), x.hash());
      return engine_.tables.get(
          key, [&] { return call(std::make_shared<Tabulated>(x, ids, leader_.guess), args); });
    });
  }

  /// Over the leader, by a rule that is tuned around the guesses.
  [[nodiscard]] Expr integral(const Expr& log_integrand, const Unknown& inner,
                              std::span<const Unknown> outer) const {
    const double tolerance = 0.01 * core_.tolerance();
    const Abstraction formula(log_integrand, {&inner.leaf, 1});
    std::vector<VarId> ids;
    for (const Unknown& unknown : outer) ids.push_back(unknown.id());
    const auto rule = std::make_shared<GroupIntegral>(
        formula.body, std::span(&inner, 1), formula.placeholders, InnerResult::LogIntegral, tolerance);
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
};

}  // namespace

MarginalPtr recentred_marginal(Engine& engine, const Space& core, const Expr& log_conditional,
                               const std::array<Expr, 2>& frame, const Unknown& point) {
  const Problem& problem = core.problem();
  const std::size_t dimension = problem.continuous_dimension();
  if (dimension < 2 || dimension > kMostLatticeAxes || dimension < problem.unknowns.size() ||
      !problem.conditions.empty())
    return nullptr;
  try {
    return Recentring(engine, core, frame).marginal(log_conditional, frame, point);
  } catch (const Refusal&) {
    return nullptr;
  }
}

}  // namespace bayes
