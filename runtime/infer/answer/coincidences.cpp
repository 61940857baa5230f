#include "runtime/infer/answer/coincidences.h"

#include "runtime/infer/graph/factor.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"
#include "stdlib/expr/zeros.h"

namespace bayes {
namespace {

constexpr int kMostBranches = 2000;
constexpr int kDeepestBranching = 30;

/// What a formula becomes on each side of its outermost corner or jump. Empty if it has none.
std::vector<Expr> branches_of(const Expr& x) {
  const Expr* fork = nullptr;
  visit(x, [&](const Expr& node) {
    const Op op = node.op();
    const bool forks = is_corner(node) || op == Op::Select || (node.bounds().boolean() && op != Op::Constant);
    if (fork == nullptr && forks && node.size() == 1) fork = &node;
    return fork == nullptr && op != Op::Call;
  });
  if (fork == nullptr || x.depth() > kDeepestBranching) return {};
  const std::array<Expr, 2> sides = fork->bounds().boolean() ? std::array<Expr, 2>{0.0, 1.0}
                                    : fork->op() == Op::Abs
                                        ? std::array{fork->arg(0), -fork->arg(0)}
                                        : std::array{fork->args().rbegin()[1], fork->args().back()};
  return {replaced(x, *fork, sides[0]), replaced(x, *fork, sides[1])};
}

/// An analytic function is 0 everywhere or almost nowhere.
Estimate at_arbitrary_point(Expr x) {
  for (const Expr& leaf : leaves_of({&x, 1})) x = substitute(x, leaf.ids()[0], arbitrary_value(leaf));
  return x.estimate();
}

bool is_clear_of_zero(Estimate x) { return std::abs(x.value) > 100 * x.error; }

/// Only of rational functions, since others may underflow.
bool is_always_zero(const Expr& gap) {
  const auto is_irrational = [](const Expr& x) {
    const Op op = x.op();
    return op > Op::Square && (op < Op::Add || op > Op::Div) && op != Op::Sum;
  };
  if (!is_diffuse(gap) || any_node(gap, is_irrational)) return false;
  const Estimate value = at_arbitrary_point(gap);
  return value.dimension == 0 && !std::isnan(value.value) && !is_clear_of_zero(value);
}

/// As x / -x is.
std::optional<double> hidden_constant(const Expr& x) {
  if (x.op() != Op::Div || !is_diffuse(x) || x.size() > 1) return std::nullopt;
  const Estimate value = at_arbitrary_point(x);
  const auto is_level = [&](VarId id) {
    const Expr slope = derivative(x, id);
    return slope.is(0) || is_always_zero(slope);
  };
  return std::isfinite(value.value) && std::ranges::all_of(variables_of(x), is_level)
             ? std::optional(value.value)
             : std::nullopt;
}

void add_resting(const Expr& x, std::vector<Expr>& found, int& branches_left) {
  if (x.is_constant() ? std::isfinite(x.value()) : !whole_parts(x).empty()) return found.push_back(x);
  if (--branches_left < 0) return;
  for (const Expr& branch : branches_of(x)) {
    const auto constant = hidden_constant(branch);
    add_resting(constant ? Expr(*constant) : branch, found, branches_left);
  }
}

bool is_almost_never_zero(const Expr& gap, int& branches_left) {
  if (gap.is_constant()) return gap.value() != 0;
  if (--branches_left < 0) return false;
  if (const std::vector<Expr> branches = branches_of(gap); !branches.empty()) {
    return std::ranges::all_of(
        branches, [&](const Expr& branch) { return is_almost_never_zero(branch, branches_left); });
  }
  return is_diffuse(gap) && is_clear_of_zero(at_arbitrary_point(gap));
}

/// If the equality can be solved for a continuous variable, it holds only where that drops out.
std::optional<Expr> chance_part(const Expr& equality) {
  const Expr gap = equality.arg(0) - equality.arg(1);
  if (is_always_zero(gap)) return 1.0;
  for (const Expr& leaf : leaves_of({&gap, 1})) {
    const auto inverse = is_diffuse(leaf) ? invert(gap, leaf.ids()[0], 0.0) : std::nullopt;
    if (!inverse) continue;
    if (inverse->is_flat.is(0)) return 0.0;
    return both(inverse->is_flat,
                without_coincidences(substitute(equality, leaf.ids()[0], arbitrary_value(leaf))));
  }
  int branches_left = kMostBranches;
  if (is_almost_never_zero(gap, branches_left)) return 0.0;
  const Expr event = zero_event(gap);
  return event.is(0) || event.op() == Op::Equal ? std::nullopt : std::optional(event);
}

}  // namespace

std::vector<Expr> whole_parts(const Expr& formula) {
  std::vector<Expr> parts;
  bool has_other = false;
  visit(formula, [&](const Expr& x) {
    if (x.is_constant()) return false;
    const bool is_part = x.bounds().integer && (x.size() == 1 || x.op() == Op::Variable);
    if (is_part)
      std::ranges::copy(x.size() == 1 ? std::vector{x} : leaves_of({&x, 1}), std::back_inserter(parts));
    has_other = has_other || (!is_part && x.op() == Op::Variable);
    return !is_part;
  });
  return has_other ? std::vector<Expr>{} : parts;
}

std::vector<Expr> resting_branches(const Expr& x) {
  std::vector<Expr> found;
  int branches_left = kMostBranches;
  add_resting(x, found, branches_left);
  return found;
}

std::vector<double> values_without_counts(const Expr& x) {
  std::vector<double> values;
  for (const Expr& leaf : leaves_of({&x, 1})) {
    const Expr rest =
        leaf.bounds().integer && !zero_event(leaf).is(0) ? substitute(x, leaf.ids()[0], 0.0) : x;
    if (rest.is_constant() && std::isfinite(rest.value())) values.push_back(rest.value());
  }
  return values;
}

Expr without_ties(const Expr& condition) {
  if (condition.op() != Op::LessEqual || condition.size() > 1) return condition;
  int branches_left = kMostBranches;
  return is_almost_never_zero(condition.arg(0) - condition.arg(1), branches_left)
             ? less(condition.arg(0), condition.arg(1))
             : condition;
}

Expr without_coincidences(const Expr& formula) {
  return rewrite(formula, [](const Expr& x) {
    return x.op() == Op::Equal && x.size() == 1 ? chance_part(x) : std::nullopt;
  });
}

Expr given_that(std::span<const Expr> conditions, const Expr& formula) {
  std::vector<Expr> known;
  for (const Expr& condition : conditions) std::ranges::copy(conjuncts(condition), std::back_inserter(known));
  const auto is_known = [&](const Expr& x) {
    const auto repeats = [&](const Expr& part) {
      return std::ranges::any_of(known,
                                 [&](const Expr& y) { return same(without_ties(y), without_ties(part)); });
    };
    return std::ranges::all_of(conjuncts(x), repeats);
  };
  return rewrite(formula, [&](const Expr& x) -> std::optional<Expr> {
    if (!is_order(x) || x.size() > 1) return std::nullopt;
    return is_known(x) ? 1.0 : is_known(negation(x)) ? std::optional<Expr>(0.0) : std::nullopt;
  });
}

}  // namespace bayes
