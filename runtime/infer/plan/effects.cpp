// Effects that belong to one group each and have no conjugate form. Given the shared unknowns the groups are
// independent, so each is a small integral inside the outer one.

#include <fmt/core.h>

#include "runtime/infer/formula_family.h"
#include "runtime/infer/plan/elimination.h"
#include "runtime/infer/space/groups/group_integral.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"

namespace bayes {
namespace {

/// The groups' integrals, and each group's law given the shared unknowns.
class Groups {
 public:
  Groups(Expr log_density, std::vector<Unknown> effects, std::vector<VarId> outer, double tolerance)
      : log_density_(std::move(log_density)),
        effects_(std::move(effects)),
        outer_(std::move(outer)),
        tolerance_(tolerance),
        whole_(std::make_shared<GroupIntegral>(log_density_, effects_, outer_, InnerResult::LogIntegral,
                                               tolerance)) {}

  void limit_to(double most) { whole_->limit_to(most); }

  /// The log of the product of the integrals, as a function of the shared unknowns.
  [[nodiscard]] std::shared_ptr<const Function> log_total() const { return whole_; }

  bool tune(std::span<const VarId> ids, std::span<const double> points, double allowed_error) {
    if (whole_->needs_panels()) return false;
    const std::size_t count = points.size() / ids.size();
    std::vector<double> own;
    for (const VarId id : outer_) {
      const auto found = std::find(ids.begin(), ids.end(), id);
      if (found == ids.end()) {
        // A discrete unknown has been fixed.
        whole_->skip_hermite();
        return true;
      }
      std::ranges::copy(points.subspan((found - ids.begin()) * count, count), std::back_inserter(own));
    }
    if (points.empty()) {
      whole_->be_rough();
    } else {
      whole_->tune(own, allowed_error);
    }
    return true;
  }

  /// Adds the links of one group's effects, given which of them are wanted.
  void add_links(Scene& scene, std::size_t group, std::array<bool, 2> wanted) const {
    const Expr log_density = log_density_.row(group);
    const Unknown first = unknown(wanted[0] ? 0 : 1, group);
    if (effects_.size() == 1) return scene.links.push_back({first.leaf, law_of(log_density, first)});
    const Unknown second = unknown(wanted[0] ? 1 : 0, group);
    const Distribution given_first = law_of(log_density, second);
    if (wanted[0] && wanted[1]) scene.links.push_back({second.leaf, given_first});
    const Abstraction formula(log_density, {&second.leaf, 1});
    scene.links.push_back(
        {first.leaf,
         law_of(call(integral(formula, second, InnerResult::LogIntegral), given_first.args), first)});
  }

 private:
  [[nodiscard]] Unknown unknown(std::size_t effect, std::size_t group) const {
    return {effects_[effect].leaf.row(group), effects_[effect].guess};
  }

  [[nodiscard]] double tolerance_each() const {
    return std::max(tolerance_ / static_cast<double>(effects_[0].leaf.size()), 1e-13);
  }

  [[nodiscard]] std::shared_ptr<const Function> integral(const Abstraction& formula, const Unknown& effect,
                                                         InnerResult result) const {
    if (whole_->needs_panels())
      return std::make_shared<InnerIntegral>(formula, std::vector{effect}, result, tolerance_each());
    const auto own = std::make_shared<GroupIntegral>(formula.body, std::span(&effect, 1),
                                                     formula.placeholders, result, tolerance_each());
    own->tune_like(*whole_);
    return own;
  }

  [[nodiscard]] Distribution law_of(const Expr& log_density, const Unknown& effect) const {
    const Abstraction formula(log_density, {&effect.leaf, 1});
    return formula_distribution(
        {"a group's effect", effect.leaf, formula,
         std::make_shared<InnerIntegral>(formula, std::vector{effect}, InnerResult::LogIntegral,
                                         tolerance_each()),
         integral(formula, effect, InnerResult::LogIntegral), integral(formula, effect, InnerResult::Mean),
         integral(formula, effect, InnerResult::Variance)},
        formula.arguments_over(effect.leaf));
  }

  Expr log_density_;
  std::vector<Unknown> effects_;
  std::vector<VarId> outer_;
  double tolerance_;
  std::shared_ptr<GroupIntegral> whole_;
};

/// As in b - mean(b), which ties the groups together.
bool is_summed(const Expr& formula, std::span<const VarId> ids) {
  return any_node(formula, [&](const Expr& x) { return x.op() == Op::Sum && depends_on_any(x, ids); });
}

/// Another prior's unknowns, ordered so that each always appears with the same-numbered one of the plate.
std::optional<Expr> paired_effects(const Plate& plate, const Factor& own, const Factor& other) {
  if (other.role != Factor::Role::Prior || other.rows == 1 || other.rows != plate.ids.size() ||
      other.source->law.has_atoms())
    return std::nullopt;
  const std::vector<VarId> candidates = variables_of(other.source->value);
  std::vector<int> partners(plate.ids.size(), -1);
  bool consistent = true;
  const auto pair_up = [&](const Factor& factor, const Grouping* groups) {
    const Expr density = factor.with_conditions();
    consistent = consistent && !is_summed(density, candidates);
    visit(density, [&](const Expr& node) {
      if (node.op() != Op::Variable || !depends_on_any(node, candidates)) return consistent;
      for (std::size_t row = 0; row < factor.rows; ++row) {
        int& partner = partners[groups != nullptr ? groups->group_of_row[row] : row];
        const VarId id = node.ids()[node.size() == factor.rows ? row : 0];
        consistent = consistent && (partner < 0 || partner == id);
        partner = id;
      }
      return false;
    });
  };
  pair_up(own, nullptr);
  for (const Plate::Child& child : plate.children) pair_up(child.factor, child.groups.get());
  std::vector<int> sorted = partners;
  std::sort(sorted.begin(), sorted.end());
  if (!consistent || sorted != candidates) return std::nullopt;
  return Expr::variables(Indices(std::move(partners)), other.source->value.bounds());
}

/// Whether a factor is a probability, or else the prior of the last effects, so that it cannot raise their
/// integral above 1.
bool is_at_most_one(const Factor& factor, const Unknown& last) {
  const std::optional<Factor::Source>& source = factor.source;
  if (!source || source->weight.bounds().lower < 0) return false;
  return source->law.discrete() || source->upper ||
         (factor.role == Factor::Role::Prior && variables_of(source->value) == variables_of(last.leaf));
}

/// Moves the factors that use only the second effects into the plate.
bool absorb_second(Plate& plate, const Expr& second) {
  std::unordered_map<VarId, int> group_of;
  for (std::size_t g = 0; g < second.size(); ++g) group_of[second.ids()[g]] = static_cast<int>(g);
  const std::vector<VarId> ids = variables_of(second);
  Factors others;
  for (const Factor& factor : plate.others) {
    const Expr density = factor.with_conditions();
    if (is_summed(density, ids)) return false;
    std::vector<Expr> leaves;
    visit(density, [&](const Expr& node) {
      if (node.op() == Op::Variable && depends_on_any(node, ids)) leaves.push_back(node);
      return true;
    });
    if (leaves.empty()) others.push_back(factor);
    if (leaves.empty()) continue;
    if (leaves.size() > 1 || leaves[0].size() != factor.rows) return false;
    std::vector<int> groups;
    for (std::size_t row = 0; row < factor.rows; ++row) {
      if (!group_of.contains(leaves[0].ids()[row])) return false;
      groups.push_back(group_of[leaves[0].ids()[row]]);
    }
    plate.children.push_back(
        {factor, std::make_shared<const Grouping>(std::move(groups), second.size()), std::nullopt});
  }
  plate.others = std::move(others);
  return true;
}

}  // namespace

std::optional<Elimination> eliminate_effects(const Factors& factors, std::size_t prior,
                                             const PlanContext& context) {
  const Factor::Source& source = factors[prior].source.value();
  const bool is_usable =
      !factors[prior].is_joint() && (!source.law.has_atoms() || source.value.bounds().integer);
  auto plate = is_usable ? plate_of(factors, prior) : std::nullopt;
  if (!plate) return std::nullopt;
  std::vector<Unknown> effects = {{source.value, context.guess(plate->ids[0])}};
  for (std::size_t f = 0; f < factors.size() && effects.size() == 1 && !source.law.discrete(); ++f) {
    const auto second = f == prior ? std::nullopt : paired_effects(*plate, factors[prior], factors[f]);
    Plate widened = second ? *plate : Plate{};
    if (!second || !absorb_second(widened, *second)) continue;
    plate = std::move(widened);
    effects.push_back({*second, context.guess(second->ids()[0])});
  }
  std::unordered_map<VarId, std::pair<std::size_t, std::size_t>> places;
  std::vector<VarId> ids;
  for (std::size_t e = 0; e < effects.size(); ++e) {
    for (std::size_t g = 0; g < plate->ids.size(); ++g)
      places[ids.emplace_back(effects[e].leaf.ids()[g])] = {g, e};
  }
  std::sort(ids.begin(), ids.end());

  Expr log_density = factors[prior].unweighted();
  for (const Plate::Child& child : plate->children) {
    // A condition on the shared unknowns alone is left outside; one on a group's effect stays with its rows.
    const bool is_restricted = std::any_of(
        child.factor.conditions.begin(), child.factor.conditions.end(), [&](const Expr& condition) {
          const std::vector<VarId> used = variables_of(condition);
          return std::any_of(used.begin(), used.end(), [&](VarId id) { return places.contains(id); });
        });
    if (!is_restricted) plate->others.push_back({0.0, 1, child.factor.conditions});
    log_density =
        log_density + Plate::total(child, is_restricted ? child.factor.by_row() : child.factor.log_density);
  }
  if (log_density.size() != plate->ids.size()) return std::nullopt;
  std::vector<Expr> args = {-kInf, kInf};
  std::vector<VarId> outer;
  for (const Expr& leaf : leaves_of({&log_density, 1})) {
    if (!places.contains(leaf.ids()[0])) outer.push_back(args.emplace_back(leaf).ids()[0]);
  }
  const auto groups =
      std::make_shared<Groups>(log_density, effects, outer, 0.01 * context.accuracy.tolerance(outer.size()));
  if (std::ranges::all_of(plate->children,
                          [&](auto& child) { return is_at_most_one(child.factor, effects.back()); }))
    groups->limit_to(0);
  plate->others.push_back(Factor::of(call(groups->log_total(), std::move(args)), 1));
  const auto resolve = [groups, places](Scene& scene, std::span<const Expr> wanted) {
    std::map<std::size_t, std::array<bool, 2>> by_group;
    for (const Expr& leaf : wanted)
      by_group[places.at(leaf.ids()[0]).first][places.at(leaf.ids()[0]).second] = true;
    for (const auto& [group, which] : by_group) groups->add_links(scene, group, which);
  };
  return Elimination{
      {std::move(ids), resolve, "per group",
       fmt::format(
           "given the shared unknowns the {} groups are independent, so each has a small {} of its own",
           plate->ids.size(), source.law.discrete() ? "sum" : "integral")},
      std::move(plate->others),
      [groups](auto outer_ids, auto points, double allowed) {
        return groups->tune(outer_ids, points, allowed);
      }};
}

}  // namespace bayes
