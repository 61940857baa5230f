// The `where` of a `data` statement.

#include <fmt/core.h>

#include "runtime/eval/builtins/builtin.h"
#include "runtime/eval/statements.h"

namespace bayes::eval {
namespace {

using Kind = lang::Term::Kind;

void visit(const lang::Term& term, const std::function<void(const lang::Term&)>& visitor) {
  visitor(term);
  for (const lang::Term& child : term.children) visit(child, visitor);
}

/// In a table's mask, a name that is both a column and declared means the latter only beside the column
/// written in full, as in `d.arm == arm`.
void require_plain_names(const Evaluator& evaluator, const lang::Statement& statement,
                         const DataTable& table) {
  const lang::Term& mask = statement.as<lang::Data>()->mask.value();
  std::set<std::string_view> in_full = {statement.name};
  visit(mask, [&](const lang::Term& term) {
    if (term.is(Kind::Member) || term.is(Kind::Index))
      in_full.insert(term.is(Kind::Member) ? term.text : term[0].text);
    if (term.is(Kind::Access) || term.is(Kind::Lambda)) in_full.insert(term[0].text);
  });
  visit(mask, [&](const lang::Term& term) {
    if (!term.is(Kind::Name) || in_full.contains(term.text) ||
        evaluator.world().find(term.text, evaluator.scope()) == nullptr || table.find(term.text) == nullptr)
      return;
    evaluator.fail(
        term.span, fmt::format("`{}` is both a column and a name declared above", term.text),
        fmt::format("write `{}.{}` for the column, or rename the other", statement.name, term.text));
  });
}

/// Whether its form shows that the mask judges each row without regard to the others.
bool is_row_by_row(const Evaluator& evaluator, const lang::Term& mask) {
  bool is_plain = true;
  visit(mask, [&](const lang::Term& term) {
    const bool is_call = term.is(Kind::Call);
    const Binding* binding = is_call || term.is(Kind::Name)
                                 ? evaluator.world().find(term.text, evaluator.scope(), is_call)
                                 : nullptr;
    const auto* array = binding != nullptr ? std::get_if<Array>(&binding->value) : nullptr;
    if (binding != nullptr && (array == nullptr || array->is_vector())) is_plain = false;
    if (is_call && std::ranges::count(elementwise_functions(), term.text, &Builtin::name) == 0)
      is_plain = false;
    if (term.is(Kind::Index) || term.is(Kind::Vector) || term.is(Kind::Range)) is_plain = false;
  });
  return is_plain;
}

Array mask_over(Evaluator& evaluator, const lang::Statement& statement, const Table& table) {
  const lang::Term& term = statement.as<lang::Data>()->mask.value();
  require_plain_names(evaluator, statement, table.rows());
  evaluator.shadow_columns(table);
  evaluator.shadow(statement.name, table);
  Array mask = evaluator.mask(term);
  Shape shape{table.rows().rows(), true};
  evaluator.at(term.span, [&] { conform(shape, mask); });
  return mask;
}

}  // namespace

Table kept_rows(Evaluator& evaluator, const lang::Statement& statement, const DataTable& whole,
                const std::vector<int>* group) {
  const auto& term = statement.as<lang::Data>()->mask;
  Table offered(group != nullptr ? whole.select(*group) : whole, whole);
  if (!term) return offered;
  // A mask such as `x > mean(x)` is about the whole table.
  const bool needs_whole = group != nullptr && !is_row_by_row(evaluator, *term);
  const Array mask = mask_over(evaluator, statement, needs_whole ? Table(whole, whole) : offered);
  const std::size_t count = offered.rows().rows();
  std::vector<int> kept;
  for (std::size_t i = 0; i < count; ++i) {
    if (mask.expr.value(needs_whole ? (*group)[i] : i) != 0) kept.push_back(static_cast<int>(i));
  }
  if (kept.empty()) evaluator.warn(term->span, fmt::format("this keeps none of the {} rows", count), "");
  return {offered.rows().select(kept), whole};
}

}  // namespace bayes::eval
