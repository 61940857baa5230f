#include "runtime/infer/answer/coincidences.h"

#include "runtime/infer/graph/factor.h"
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

void add_plateaus(const Expr& x, std::vector<double>& places, int& branches_left) {
  if (x.is_constant() && std::isfinite(x.value())) places.push_back(x.value());
  if (--branches_left < 0) return;
  for (const Expr& branch : branches_of(x)) add_plateaus(branch, places, branches_left);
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

std::vector<double> plateaus_of(const Expr& x) {
  std::vector<double> places;
  int branches_left = kMostBranches;
  add_plateaus(x, places, branches_left);
  return places;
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

}  // namespace bayes
