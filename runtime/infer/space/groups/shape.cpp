#include "runtime/infer/space/groups/shape.h"

#include <unordered_map>

#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"

namespace bayes {
namespace {

bool is_one_unbounded(std::span<const Unknown> effects) {
  const Bounds& bounds = effects[0].leaf.bounds();
  return effects.size() == 1 && bounds.lower == -kInf && bounds.upper == kInf;
}

}  // namespace

std::function<std::optional<Expr>(VarId)> by_row(const Expr& leaf, const Expr& values) {
  std::unordered_map<VarId, Expr> rows;
  for (std::size_t g = 0; g < leaf.size(); ++g) rows[leaf.ids()[g]] = values.row(g);
  return [rows = std::move(rows)](VarId id) {
    return rows.contains(id) ? std::optional(rows.at(id)) : std::nullopt;
  };
}

bool is_bell_shaped(const Expr& log_density, std::span<const Unknown> effects) {
  const auto uses_effect = [&](const Expr& x) {
    return std::any_of(effects.begin(), effects.end(), [&](const Unknown& effect) {
      return x.node().highest >= effect.leaf.ids().min() && x.node().lowest <= effect.leaf.ids().max() &&
             depends_on(x, effect.leaf.ids()[0]);
    });
  };
  const auto is_signed = [&](const Expr& x) {
    return x.bounds().lower < 0 && x.bounds().upper > 0 && uses_effect(x);
  };
  // Data that depend on a square of the effect fit two values of it.
  const auto folds_effect = [&](const Expr& root) {
    return any_node(root, [&](const Expr& x) {
      return (x.op() == Op::Square || x.op() == Op::Pow || (x.op() == Op::Mul && is_signed(x.arg(1)))) &&
             is_signed(x.arg(0));
    });
  };
  const auto is_rugged_in_effect = [&](const Expr& node) {
    const Op op = node.op();
    const bool is_linear = op == Op::Add || op == Op::Sub || op == Op::Neg || op == Op::Mul ||
                           op == Op::Div || op == Op::Weigh || op == Op::Sum || op == Op::Select;
    const bool is_rugged =
        (!is_linear && op != Op::Call && std::any_of(node.args().begin(), node.args().end(), folds_effect)) ||
        op == Op::Sin || op == Op::Cos ||
        (op == Op::Log1p && node.arg(0).bounds().lower >= 0 && node.arg(0).op() != Op::Variable) ||
        (op == Op::LogAddExp && uses_effect(node.arg(0)) && uses_effect(node.arg(1)));
    return is_rugged && uses_effect(node);
  };
  return !effects[0].leaf.bounds().integer && std::ranges::none_of(kinks_of(log_density), uses_effect) &&
         !any_node(log_density, is_rugged_in_effect);
}

std::optional<Rescaled> rescaled_by_prior(const Expr& log_density, std::span<const Unknown> effects) {
  const Expr& leaf = effects[0].leaf;
  if (!is_one_unbounded(effects)) return std::nullopt;
  const auto is_shared = [&](const Expr& x) { return !depends_on(x, leaf.ids()[0]); };
  std::optional<Expr> ratio;
  visit(log_density, [&](const Expr& x) {
    if (x.op() != Op::Div || x.arg(1).is_constant() || x.arg(1).bounds().lower < 0 || !is_shared(x.arg(1)))
      return x.op() != Op::Sum;
    const Expr& gap = x.arg(0);
    // Less a location of -m, the effect has become a sum.
    const bool is_shifted =
        (gap.op() == Op::Sub || gap.op() == Op::Add) && same(gap.arg(0), leaf) && is_shared(gap.arg(1));
    if (same(gap, leaf) || is_shifted) ratio = x;
    return true;
  });
  if (!ratio) return std::nullopt;
  const Expr location = -replaced(ratio->arg(0), leaf, 0.0);
  const Expr& scale = ratio->arg(1);
  const auto lookup = by_row(leaf, location + scale * leaf);
  const Expr body = rewrite(log_density, [&](const Expr& x) -> std::optional<Expr> {
    if (same(x, *ratio)) return leaf;
    return x.op() == Op::Variable ? std::optional(substitute(x, lookup)) : std::nullopt;
  });
  return Rescaled{body + log(scale), location, scale};
}

std::optional<Spike> spike_of(const Expr& log_density, std::span<const Unknown> effects) {
  const Expr& leaf = effects[0].leaf;
  if (!is_one_unbounded(effects)) return std::nullopt;
  const auto uses_effect = [&](const Expr& x) { return depends_on(x, leaf.ids()[0]); };
  std::optional<Expr> term;
  visit(log_density, [&](const Expr& x) {
    if (x.op() == Op::Log1p && x.arg(0).bounds().lower >= 0 && uses_effect(x)) term = x;
    return x.op() != Op::Sum;
  });
  if (!term) return std::nullopt;
  const Expr slope = derivative(term->arg(0), leaf);
  const Expr curvature = derivative(slope, leaf);
  const Expr rest = replaced(log_density, *term, 0.0);
  if (curvature.is(0) || uses_effect(curvature) || rest.size() != leaf.size() ||
      !is_bell_shaped(rest, effects))
    return std::nullopt;
  return Spike{-slope / curvature, sqrt(2.0 / curvature), rest};
}

}  // namespace bayes
