#include "stdlib/expr/row_keys.h"

#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {

std::optional<RowKeys> RowKeys::of(std::span<const Expr> formulas) {
  RowKeys keys;
  bool has_grouped_sum = false;
  for (const Expr& formula : formulas) {
    visit(formula, [&](const Expr& node) {
      has_grouped_sum = has_grouped_sum || (node.op() == Op::Sum && node.size() > 1);
      if (node.size() > 1 && node.args().empty()) keys.leaves_.push_back(node);
      return node.size() > 1;
    });
  }
  return has_grouped_sum ? std::nullopt : std::optional(std::move(keys));
}

std::uint64_t RowKeys::at(std::size_t row) const {
  std::uint64_t key = 0;
  for (const Expr& leaf : leaves_)
    key = mix(key, leaf.is_constant() ? bits(leaf.value(row)) : leaf.ids()[row]);
  return key;
}

}  // namespace bayes
