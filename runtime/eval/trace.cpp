#include "runtime/eval/trace.h"

#include <fmt/core.h>

#include "runtime/eval/ranges.h"
#include "stdlib/expr/node_memo.h"
#include "stdlib/expr/rewrite.h"

namespace bayes::eval {
namespace {

/// A constant that is NaN in the rows that use a missing value.
Expr missing_rows(const Expr& x, NodeMemo<Expr>& known) {
  if (x.is_constant()) return has_missing(x) ? equal(x, x) : Expr(0.0);
  return known.get(x, [&] {
    Expr rows = 0.0;
    if (x.op() == Op::Select && x.arg(0).is_constant()) {
      rows = select(x.arg(0), missing_rows(x.arg(1), known), missing_rows(x.arg(2), known));
    } else {
      for (const Expr& arg : x.args()) {
        // A bare NaN under a random condition marks a branch that is never taken.
        if (x.op() != Op::Select || arg.op() != Op::Constant) rows = rows + missing_rows(arg, known);
      }
    }
    if (x.op() == Op::Sum) rows = has_missing(rows) ? kNaN : 0.0;
    return rows;
  });
}

void add_once(const Expr& leaf, std::vector<Expr>& leaves) {
  if (std::ranges::none_of(leaves, [&](const Expr& other) {
        return same(other, leaf) && is_within(other.bounds(), leaf.bounds());
      }))
    leaves.push_back(leaf);
}

const Array* column_missing_at(const std::vector<Array>& gaps, std::size_t rows, std::size_t row) {
  const auto found = std::ranges::find_if(gaps, [&](const Array& column) {
    return column.length() == rows && std::isnan(column.expr.value(row));
  });
  return found == gaps.end() ? nullptr : &*found;
}

[[noreturn]] void refuse_cell(const Array& column, std::size_t row, std::string_view what) {
  const std::string& name = column.origin->column->name();
  throw Refusal(fmt::format("{} cannot be missing, but `{}` is missing in {}", what, name,
                            column.origin->table.place(row)),
                fmt::format("leave such rows out with `where not missing(d.{0})`, or fill them in, as with "
                            "`if missing(d.{0}) then inf else d.{0}`",
                            name));
}

[[noreturn]] void refuse_undefined(const Expr& x, std::size_t row) {
  throw Refusal(
      fmt::format("this has no value{}", x.size() > 1 ? fmt::format(" for element {}", row + 1) : ""),
      "look for 0 / 0, inf - inf, the log or root of a negative number, or an index out of range");
}

}  // namespace

bool has_missing(const Expr& x) {
  const auto is_missing = [](const Expr& node) {
    return node.is_constant() && node.bounds().lower == -kInf &&
           std::ranges::any_of(node.values(), [](double v) { return std::isnan(v); });
  };
  return x.args().empty() ? is_missing(x) : any_node(x, is_missing);
}

void Trace::merge(const Trace& other) {
  if (other.rival != kTopLevel && rival != kTopLevel && other.rival != rival) {
    throw Refusal("this mixes random quantities from two rival models, which have no joint distribution",
                  "ask about each on its own, as in `E(m1.theta) - E(m2.theta)`");
  }
  rival = std::max(rival, other.rival);
  fixed = fixed || other.fixed;
  undefined = undefined || other.undefined;
  for (const Array& column : other.gaps) note_column(column);
  for (const Expr& leaf : other.settled) add_once(leaf, settled);
}

void Trace::note_if_settled(const Expr& result, std::span<const Array> operands) {
  const bool is_comparison = result.bounds().boolean();
  if (is_comparison ? !result.is_constant() : any_node(result, is_corner)) return;
  for (const Array& operand : operands) {
    visit(operand.expr, [&](const Expr& x) {
      // A corner is continuous, so it may be reached.
      if (x.op() == Op::Variable)
        add_once(is_comparison ? x : Expr::variables(x.ids(), closed(x.bounds())), settled);
      return !x.is_constant() && x.op() != Op::Call;
    });
  }
}

void Trace::note_column(const Array& column) {
  if (std::ranges::find(gaps, column.origin, &Array::origin) == gaps.end() && has_missing(column.expr))
    gaps.push_back(column);
}

void Trace::note_result(const Expr& result, std::span<const Array> operands) {
  if (undefined || !result.is_constant() || !has_missing(result)) return;
  for (std::size_t i = 0; i < result.size() && !undefined; ++i) {
    undefined = std::isnan(result.value(i)) && std::ranges::none_of(operands, [&](const Array& x) {
                  return x.is_constant() && std::isnan(x.expr.value(i));
                });
  }
}

void Trace::require_present(const Expr& x, std::string_view what) const {
  require_present(x, Indices::range(0, x.size()), what);
}

void Trace::require_present(const Expr& x, const Indices& rows, std::string_view what) const {
  if (!has_missing(x)) return;
  NodeMemo<Expr> known;
  const Expr missing = missing_rows(x, known);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::size_t row = rows[i];
    if (!std::isnan(missing.value(row))) continue;
    if (const Array* column = column_missing_at(gaps, x.size(), row)) refuse_cell(*column, row, what);
    if (undefined || fixed) refuse_undefined(x, row);
    if (!gaps.empty() && x.size() != gaps[0].length()) {
      const auto cells = gaps[0].expr.values();
      refuse_cell(gaps[0],
                  std::ranges::find_if(cells, [](double v) { return std::isnan(v); }) - cells.begin(), what);
    }
    throw Refusal(fmt::format("{} cannot be missing, but {} is", what,
                              x.size() > 1 ? fmt::format("element {}", row + 1) : "this"),
                  "leave it out with a mask such as `not missing(v)`, or write `inf` for an open bound");
  }
}

void Trace::require_defined(const Expr& x, std::size_t row) const {
  if (undefined && column_missing_at(gaps, x.size(), row) == nullptr) refuse_undefined(x, row);
}

}  // namespace bayes::eval
