#include "runtime/eval/value.h"

#include <fmt/core.h>

#include <array>
#include <numeric>

#include "lang/suggest.h"
#include "stdlib/text/unicode.h"

namespace bayes::eval {
namespace {

[[noreturn]] void refuse(std::string_view wanted, const Value& value) {
  std::string help;
  if (const auto* entry = std::get_if<const CatalogueEntry*>(&value)) {
    help = fmt::format("give it its arguments: {}", (*entry)->signatures().front());
  } else if (std::holds_alternative<Sampling>(value)) {
    help = "declare a variable that has this distribution, with `name ~ ...`, and use the variable";
  } else if (std::holds_alternative<Closure>(value)) {
    help = "call it, with its arguments in brackets";
  } else if (const auto* table = std::get_if<Table>(&value)) {
    help = "pick a column, as in `d.dose`; " + lang::suggestion("", table->column_names(), "its columns are");
  } else if (std::holds_alternative<RivalName>(value)) {
    help = "pick one of its variables, as in `m.theta`";
  } else if (std::holds_alternative<Columns>(value)) {
    help = "a vector's elements are scalars, except in the weights of a distribution";
  } else {
    help = "write a distribution, such as Normal(0, 1), or name a value with `let`";
  }
  throw Refusal(fmt::format("expected {}, but this is {}", wanted, describe(value)), help);
}

}  // namespace

struct Table::Parts {
  Parts(DataTable kept, DataTable all) : rows(std::move(kept)), whole(std::move(all)) {}

  DataTable rows;
  DataTable whole;
  std::mutex lock;
  std::unordered_map<std::string, Array> arrays;
};

Table::Table(DataTable rows, DataTable whole)
    : parts_(std::make_shared<Parts>(std::move(rows), std::move(whole))) {}

const DataTable& Table::rows() const { return parts_->rows; }
const DataTable& Table::whole() const { return parts_->whole; }

std::vector<std::string> Table::column_names() const {
  std::vector<std::string> names;
  for (const DataColumn& column : rows().columns()) names.push_back(column.name());
  return names;
}

Array Table::column(const std::string& name) const {
  const std::lock_guard lock(parts_->lock);
  if (const auto found = parts_->arrays.find(name); found != parts_->arrays.end()) return found->second;
  const DataColumn* column = rows().find(composed(name));
  if (column == nullptr) column = rows().find(name);
  if (column == nullptr) {
    throw Refusal(fmt::format("{} has no column `{}`", rows().source(), name),
                  lang::suggestion(name, column_names(), "its columns are"));
  }
  Array array = vector_of(*column);
  array.origin = std::make_shared<const Origin>(Origin{rows(), column, whole()});
  return parts_->arrays.emplace(name, std::move(array)).first->second;
}

std::string describe(const Value& value) {
  constexpr std::array kKinds = {"",        "a distribution", "a vector of vectors",       "a function",
                                 "a table", "a model",        "the name of a distribution"};
  static_assert(kKinds.size() == std::variant_size_v<Value>);
  const auto* array = std::get_if<Array>(&value);
  if (array == nullptr) return kKinds[value.index()];
  if (array->is_vector()) return fmt::format("a vector of {}", array->length());
  if (!array->is_constant()) return "a random quantity";
  return array->type == Type::Text ? "text" : array->type == Type::Boolean ? "a truth value" : "a number";
}

Array as_array(Value value) {
  if (!std::holds_alternative<Array>(value)) refuse("a number or a vector", value);
  return std::get<Array>(std::move(value));
}

Array as_numbers(Value value) {
  Array array = as_array(std::move(value));
  require_numbers(array);
  return array;
}

Sampling as_sampling(Value value) {
  if (!std::holds_alternative<Sampling>(value)) refuse("a distribution", value);
  return std::get<Sampling>(std::move(value));
}

void conform(Shape& shape, Sampling& sampling) {
  const bool may_reorder =
      shape.has_names() && sampling.shape.has_names() && (shape.labels || sampling.shape.labels);
  std::vector<double> positions(may_reorder ? sampling.shape.length : 1);
  std::iota(positions.begin(), positions.end(), 0);
  Array order = {Expr::column(std::move(positions)), sampling.shape};
  conform(shape, order);
  if (!may_reorder) return;
  const Indices rows(std::vector<int>(order.expr.values().begin(), order.expr.values().end()));
  if (rows.is_range()) return;
  if (sampling.distribution.joint_size() > 0)
    throw Refusal("these labels are in another order than the distribution's");
  sampling.distribution = sampling.distribution.map([&](const Expr& arg) { return arg.rows(rows); });
}

}  // namespace bayes::eval
