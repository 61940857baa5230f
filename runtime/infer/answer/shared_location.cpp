#include "runtime/infer/answer/shared_location.h"

#include <map>

#include "stdlib/expr/node.h"
#include "stdlib/expr/node_memo.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

bool is_nil(const Expr& move) { return move.bounds().lower == 0 && move.bounds().upper == 0; }

/// An operator that adds its operands, or 0 where they cancel but for rounding.
Expr net_move(const Expr& x, const std::vector<Expr>& moves) {
  const Expr net = with_args(x, moves);
  const Expr gross = x.op() == Op::Sum ? with_args(x, {abs(moves[0])}) : abs(moves[0]) + abs(moves.back());
  return select(less(abs(net), 1e-13 * gross), 0.0, net);
}

/// How far each variable moves when one moves by 1.
struct Drift {
  /// The same for a formula, if it is a fixed amount.
  std::optional<Expr> of(const Expr& x) {
    if (x.is_constant()) return 0.0;
    if (x.op() != Op::Variable) return known.get(x, [&] { return of_operator(x); });
    return substitute(x, [&](VarId id) { return by_variable.contains(id) ? by_variable.at(id) : Expr(0.0); });
  }

  std::optional<Expr> of_operator(const Expr& x) {
    std::vector<Expr> moves;
    for (const Expr& arg : x.args()) {
      const auto move = of(arg);
      if (!move) return std::nullopt;
      moves.push_back(*move);
    }
    if (std::ranges::all_of(moves, is_nil)) return 0.0;
    switch (x.op()) {
      case Op::Neg:
      case Op::Add:
      case Op::Sub:
      case Op::Sum: return net_move(x, moves);
      case Op::Mul:
      case Op::Div: {
        const std::size_t fixed = x.op() == Op::Mul && x.arg(0).is_constant() ? 0 : 1;
        moves[fixed] = x.arg(fixed);
        return moves[fixed].is_constant() ? std::optional(with_args(x, moves)) : std::nullopt;
      }
      case Op::Min:
      case Op::Max: return is_nil(moves[0] - moves[1]) ? std::optional(moves[0]) : std::nullopt;
      default: return std::nullopt;
    }
  }

  std::map<VarId, Expr> by_variable;
  NodeMemo<std::optional<Expr>> known;
};

bool leaves_targets_unmoved(const Scene& scene, VarId id) {
  Drift drift;
  drift.by_variable[id] = 1.0;
  bool holds = true;
  for (auto link = scene.links.rbegin(); link != scene.links.rend() && holds; ++link) {
    const Distribution& law = link->law;
    law.for_each_arg([&](const Expr& arg) {
      const auto move = drift.of(arg);
      const bool is_location = is_located(law) && &arg == &law.args.rbegin()[1];
      if (move && is_location && link->id() != id) drift.by_variable[link->id()] = *move;
      holds = holds && move && (is_location || is_nil(*move));
    });
  }
  return holds && std::ranges::all_of(scene.targets, [&](const Expr& target) {
           const auto move = drift.of(target);
           return move && is_nil(*move);
         });
}

}  // namespace

std::optional<Scene> without_shared_location(const Scene& scene) {
  const std::vector<Expr> formulas = scene.formulas();
  for (const Expr& leaf : leaves_of(formulas)) {
    const VarId id = leaf.ids()[0];
    const auto is_child = [&](const Link& link) { return link.uses(id); };
    if (std::ranges::none_of(scene.links, is_child) || !leaves_targets_unmoved(scene, id)) continue;
    Scene fixed = scene;
    fixed.replace(id, 0.0);
    return fixed.about(fixed.targets);
  }
  return std::nullopt;
}

}  // namespace bayes
