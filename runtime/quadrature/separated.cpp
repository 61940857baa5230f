#include "runtime/quadrature/separated.h"

#include <algorithm>

#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

class Separator {
 public:
  explicit Separator(std::span<const VarId> ids)
      : ids_(ids), parts_(ids.size(), {0.0}), stand_ins_(ids.size()), next_id_(std::ranges::max(ids) + 1) {}

  void add(const Expr& x, bool is_negated) {
    const auto axis = axis_of(x);
    if (!axis && (x.op() == Op::Add || x.op() == Op::Sub || x.op() == Op::Neg) && ++splits_ < kMostSplits) {
      add(x.arg(0), is_negated != (x.op() == Op::Neg));
      if (x.op() != Op::Neg) add(x.arg(1), is_negated != (x.op() == Op::Sub));
      return;
    }
    Expr& total = axis ? parts_[*axis][0] : x.is_constant() ? parts_[0][0] : rest_;
    total = is_negated ? total - x : total + x;
  }

  SeparatedFormula finish() {
    const Expr rest = rewrite(rest_, [this](const Expr& x) { return stand_in(x); });
    std::vector<Tape> tapes;
    std::vector<VarId> inputs;
    for (std::size_t j = 0; j < ids_.size(); ++j) {
      tapes.emplace_back(parts_[j], ids_.subspan(j, 1));
      inputs.insert(inputs.end(), stand_ins_[j].begin(), stand_ins_[j].end());
    }
    return {std::move(tapes), Tape({&rest, 1}, inputs)};
  }

 private:
  static constexpr int kMostSplits = 200;

  [[nodiscard]] std::optional<std::size_t> axis_of(const Expr& x) const {
    if (x.size() > 1 || x.node().lowest != x.node().highest) return std::nullopt;
    return std::ranges::find(ids_, x.node().lowest) - ids_.begin();
  }

  std::optional<Expr> stand_in(const Expr& x) {
    if (x.op() == Op::Variable && x.size() > 1)
      return substitute(x, [&](VarId id) { return stand_in(Expr::variable(id, x.bounds())); });
    const auto axis = axis_of(x);
    if (!axis) return std::nullopt;
    std::vector<Expr>& parts = parts_[*axis];
    const auto place =
        std::find_if(parts.begin() + 1, parts.end(), [&](const Expr& y) { return same(x, y); }) -
        parts.begin();
    if (place == std::ssize(parts)) {
      parts.push_back(x);
      stand_ins_[*axis].push_back(next_id_++);
    }
    return Expr::variable(stand_ins_[*axis][place - 1], x.bounds());
  }

  std::span<const VarId> ids_;
  std::vector<std::vector<Expr>> parts_;
  std::vector<std::vector<VarId>> stand_ins_;
  VarId next_id_;
  Expr rest_ = 0.0;
  int splits_ = 0;
};

}  // namespace

SeparatedFormula separate_variables(const Expr& formula, std::span<const VarId> ids) {
  Separator separator(ids);
  separator.add(formula, false);
  return separator.finish();
}

}  // namespace bayes
