// Indices, masks, columns and the names inside a model.

#include <fmt/core.h>

#include "lang/suggest.h"
#include "runtime/eval/evaluator.h"
#include "runtime/eval/unknown_names.h"
#include "runtime/eval/variables.h"

namespace bayes::eval {
namespace {

using lang::Term;

/// The position from 0 that one value of an index picks, or -1.
int position_of(const Array& base, const Array& index, double value) {
  if (base.shape.labels) return base.shape.labels->find(index.spell(value));
  const bool inside = value >= 1 && value <= static_cast<double>(base.length()) && value == std::floor(value);
  return index.type == Type::Number && inside ? static_cast<int>(value) - 1 : -1;
}

[[noreturn]] void refuse_index(const Array& base, const Array& index, double value) {
  const std::string word = index.spell(value);
  const std::string_view verb = index.is_constant() ? "is" : "can be";
  if (base.shape.labels) {
    throw Refusal(
        fmt::format("the index {} `{}`, which is not one of this vector's labels", verb, word),
        lang::suggestion(index.type == Type::Text ? word : "", *base.shape.labels->list(), "its labels are"));
  }
  if (index.type == Type::Text) {
    throw Refusal(fmt::format("the index {} \"{}\", but this vector has no labels", verb, word),
                  "index it by number, or declare it with labels, as in `u[d.group] ~ ...`");
  }
  throw Refusal(
      fmt::format("the index {} {}, but the elements are numbered 1 to {}", verb, word, base.length()),
      value == 0  ? "counting starts at 1"
      : value < 0 ? "write a mask to leave elements out"
                  : "");
}

LabelsPtr labels_at(const Shape& shape, const Indices& rows) {
  std::vector<std::string> labels;
  for (std::size_t i = 0; i < rows.size(); ++i) labels.push_back(shape.label(rows[i]));
  return make_labels(std::move(labels));
}

Array masked(const Array& base, Array mask) {
  Shape shape = base.shape;
  conform(shape, mask);
  mask.shape = shape;
  const Indices rows = rows_where(mask);
  Array kept = base.pick(rows);
  if (!base.shape.labels) return kept;
  kept.shape.labels = labels_at(base.shape, rows);
  kept.shape.source = Shape::Source::Mask;
  return kept;
}

/// In a guarded branch, an index that picks nothing gives NaN, because that row may not be taken.
Array picked(const Array& base, const Array& index, bool guarded) {
  std::vector<int> rows(index.length());
  std::vector<double> valid;
  std::unordered_map<double, int> by_value;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double value = index.expr.value(i);
    if (!base.shape.labels || std::isnan(value)) {
      rows[i] = position_of(base, index, value);
    } else {
      const auto [found, fresh] = by_value.try_emplace(value);
      rows[i] = found->second = fresh ? position_of(base, index, value) : found->second;
    }
    if (rows[i] >= 0) continue;
    if (!guarded || base.length() == 0) refuse_index(base, index, value);
    valid.resize(rows.size(), 1);
    valid[i] = 0;
    rows[i] = 0;
  }
  const bool is_distinct = index.is_vector() && valid.empty() && by_value.size() == rows.size();
  const Indices positions(std::move(rows));
  Array result = base.pick(positions);
  result.shape = index.shape;
  result.shape.picked = is_distinct && !index.shape.has_names() ? labels_at(base.shape, positions) : nullptr;
  if (!valid.empty()) result.expr = select(Expr::column(std::move(valid)), result.expr, kNaN);
  return result;
}

Array picked_at_random(const Array& base, const Array& index, bool guarded) {
  const Bounds& bounds = index.expr.bounds();
  if (!bounds.integer)
    throw Refusal("a random index must be a whole number", "use a discrete variable, or `floor(...)`");
  for (const double end : {bounds.lower, bounds.upper}) {
    if (std::isinf(end) && (!guarded || base.shape.labels)) refuse_index(base, index, end);
  }
  const bool clip = guarded && !base.shape.labels;
  const double first = clip ? std::max(bounds.lower, 1.0) : bounds.lower;
  const double last = clip ? std::min(bounds.upper, static_cast<double>(base.length())) : bounds.upper;
  std::vector<Expr> table;
  for (double value = first; value <= last; ++value) {
    check_separately(table.size(), "the range of this random index");
    const int row = position_of(base, index, value);
    if (row < 0 && !guarded) refuse_index(base, index, value);
    table.push_back(row < 0 ? Expr(kNaN) : base.expr.row(row));
  }
  Expr chosen = look_up(index.expr, first, table);
  if (clip) chosen = select(both(less_equal(first, index.expr), less_equal(index.expr, last)), chosen, kNaN);
  return {chosen, index.shape, base.type, base.words};
}

}  // namespace

Value Evaluator::access(const Term& term) {
  Value result = value(term[0]);
  for (std::size_t i = 1; i < term.children.size(); ++i) {
    const Term& suffix = term[i];
    result = at({term.span.begin, suffix.span.end}, [&] {
      return suffix.is(Term::Kind::Member) ? member(result, suffix.text) : index(result, array(suffix[0]));
    });
  }
  return result;
}

Value Evaluator::member(const Value& base, const std::string& name) {
  if (const auto* table = std::get_if<Table>(&base)) {
    Array column = table->column(name);
    trace.note_column(column);
    return column;
  }
  if (const auto* rival = std::get_if<RivalName>(&base)) {
    const Binding* binding = world_.find(name, rival->id);
    if (binding == nullptr) {
      throw Refusal(fmt::format("the model `{}` has no `{}`", world_.rivals()[rival->id], name),
                    lang::suggestion(name, visible_names(world_, rival->id), "it has"));
    }
    Value found = use(*binding);
    if (const auto* array = std::get_if<Array>(&found); array != nullptr && !array->is_constant())
      trace.merge({rival->id});
    return found;
  }
  const auto* array = std::get_if<Array>(&base);
  throw Refusal(fmt::format("only a table or a model has members, but this is {}", describe(base)),
                array != nullptr && array->shape.labels
                    ? fmt::format("write `[\"{}\"]` for a labelled element", name)
                    : "");
}

Value Evaluator::index(const Value& base, Array index) {
  if (!generated) index.expr = with_observed_values(world_, index.expr);
  if (std::holds_alternative<Table>(base)) {
    if (index.type != Type::Text || index.is_vector() || !index.is_constant()) {
      throw Refusal("a table is indexed by the name of one column, as in `d[\"Dose (mg)\"]`",
                    "to keep some rows, mask a column or write `data d = \"file.csv\" where ...`");
    }
    return member(base, index.spell(index.expr.value()));
  }
  const Array vector = as_array(base);
  if (!vector.is_vector()) {
    throw Refusal(fmt::format("only a vector can be indexed, but this is {}", describe(base)),
                  "declare a vector with its labels, as in `theta[1..8] ~ ...` or `u[d.group] ~ ...`");
  }
  const LabelsPtr& labels = vector.shape.labels;
  const bool labelled_by_truth = labels && (labels->find("true") >= 0 || labels->find("false") >= 0);
  if (index.type == Type::Boolean && !labelled_by_truth) return masked(vector, constant(index, "a mask"));
  if (!guard_) trace.require_present(index.expr, "an index");
  trace.undefined = trace.undefined || guard_.has_value();
  return index.is_constant() ? picked(vector, index, guard_.has_value())
                             : picked_at_random(vector, index, guard_.has_value());
}

}  // namespace bayes::eval
