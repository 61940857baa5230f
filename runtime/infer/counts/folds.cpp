#include "runtime/infer/counts/folds.h"

#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

/// Operands beyond this many come from parts that a formula shares, and could grow exponentially.
constexpr std::size_t kMostOperands = 10'000;

bool has_one_variable(const Expr& x) { return x.node().lowest == x.node().highest; }

/// The operator of the chain that a node belongs to.
std::optional<Op> chain_of(const Expr& x) {
  switch (x.op()) {
    case Op::Add:
    case Op::Sub: return Op::Add;
    case Op::Mul: return Op::Mul;
    case Op::Max:
    case Op::Or: return Op::Max;
    case Op::Min:
    case Op::And: return Op::Min;
    default: return std::nullopt;
  }
}

void add_operands(const Expr& x, Op op, bool is_negated, std::vector<Expr>& operands) {
  if (x.is_constant() || has_one_variable(x) || chain_of(x) != op || operands.size() > kMostOperands)
    return operands.push_back(is_negated ? -x : x);
  add_operands(x.arg(0), op, is_negated, operands);
  add_operands(x.arg(1), op, is_negated != (x.op() == Op::Sub), operands);
}

/// The squares of whole numbers about their own mean, or about a whole number, from totals that are exact.
std::optional<Expr> expanded_squares(const Expr& x) {
  if (x.op() != Op::Sum || x.size() > 1 || x.arg(0).op() != Op::Square || x.arg(0).arg(0).op() != Op::Sub)
    return std::nullopt;
  const Expr& deviations = x.arg(0).arg(0);
  const Expr& rows = deviations.arg(0);
  const auto count = static_cast<double>(rows.size());
  const Expr total = sum(rows, rows.size());
  const Expr& centre = deviations.arg(1);
  if (!rows.bounds().integer || centre.size() > 1 || centre.is_constant()) return std::nullopt;
  const Expr squares = sum(square(rows), rows.size());
  if (centre.bounds().integer) return squares - 2.0 * centre * total + count * square(centre);
  return same(centre, total / count) ? std::optional((count * squares - square(total)) / count)
                                     : std::nullopt;
}

class Folder {
 public:
  Folder(VarId next_id, std::size_t most) : next_id_(next_id), most_(most) {}

  std::optional<Folded> run(const Expr& formula) && {
    const Expr expanded = rewrite(formula, expanded_squares);
    const Expr plain = unrolled(expanded, [](const Expr& /*total*/) { return true; });
    const Expr outer = with_folds(plain);
    return has_failed_
               ? std::nullopt
               : std::optional(Folded{outer, std::move(folds_), same(expanded, formula) ? kInf : 1e12});
  }

 private:
  Expr with_folds(const Expr& formula) {
    return rewrite(formula, [&](const Expr& x) -> std::optional<Expr> {
      has_failed_ = has_failed_ || x.size() > 1;
      if (has_failed_ || x.is_constant()) return x;
      if (has_one_variable(x)) return stand_in(Op::Add, {{x.node().lowest, x}});
      const auto op = chain_of(x);
      return op ? folded_chain(x, *op) : std::nullopt;
    });
  }

  std::optional<Expr> folded_chain(const Expr& chain, Op op) {
    std::vector<Expr> others;
    add_operands(chain, op, false, others);
    std::map<VarId, Expr> terms;
    std::erase_if(others, [&](const Expr& x) {
      if (x.is_constant() || !has_one_variable(x)) return false;
      const auto [term, is_new] = terms.try_emplace(x.node().lowest, x);
      if (!is_new) term->second = operate(op, std::array{term->second, x});
      return true;
    });
    if (terms.size() < 2) return std::nullopt;
    Expr result = stand_in(op, std::move(terms));
    for (const Expr& other : others) result = operate(op, std::array{result, with_folds(other)});
    return result;
  }

  Expr stand_in(Op op, std::map<VarId, Expr> terms) {
    auto key = static_cast<std::uint64_t>(op);
    std::optional<Bounds> bounds;
    for (const auto& [id, term] : terms) {
      key = mix(key, term.hash());
      bounds = bounds ? bounds_of(op, std::array{*bounds, term.bounds()}) : term.bounds();
    }
    const auto [leaf, is_new] = leaves_.try_emplace(key, Expr::variable(next_id_, bounds.value()));
    if (is_new) folds_.push_back({op, std::move(terms), next_id_++});
    has_failed_ = has_failed_ || folds_.size() > most_;
    return leaf->second;
  }

  VarId next_id_;
  std::size_t most_;
  std::map<std::uint64_t, Expr> leaves_;
  std::vector<Fold> folds_;
  bool has_failed_ = false;
};

}  // namespace

double Fold::start() const { return op == Op::Add ? 0 : op == Op::Mul ? 1 : op == Op::Max ? -kInf : kInf; }

std::optional<Folded> folded(const Expr& formula, VarId next_id, std::size_t most) {
  return Folder(next_id, most).run(formula);
}

}  // namespace bayes
