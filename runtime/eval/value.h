#pragma once

#include <variant>

#include "lang/parse.h"
#include "runtime/eval/array.h"
#include "stdlib/distributions/catalogue.h"

namespace bayes::eval {

using ProgramPtr = std::shared_ptr<const lang::Program>;

/// The number of a `model` block, from 0.
using RivalId = int;
inline constexpr RivalId kTopLevel = -1;

/// A distribution, with the shape and type of one draw from it.
struct Sampling {
  Distribution distribution;
  Shape shape = {};
  /// Set when the draws are text.
  LabelsPtr words = {};
};

/// A list of vectors, such as `[w, 1 - w]` for a vector w: weights that differ by row.
struct Columns {
  std::vector<Array> columns;
  LabelsPtr labels;
};

struct Locals;

struct Closure {
  /// Keeps the term alive.
  ProgramPtr program;
  const lang::Term* lambda;
  std::shared_ptr<const Locals> locals;
  RivalId scope;

  [[nodiscard]] std::size_t arity() const { return lambda->children.size() - 1; }
};

/// A table, whose columns become arrays on first use. Copies share them.
class Table {
 public:
  /// `whole` is the table that a mask or a grouping took the rows from.
  Table(DataTable rows, DataTable whole);

  [[nodiscard]] const DataTable& rows() const;
  [[nodiscard]] const DataTable& whole() const;
  [[nodiscard]] std::vector<std::string> column_names() const;
  /// Refuses an unknown name, with a suggestion.
  [[nodiscard]] Array column(const std::string& name) const;

 private:
  struct Parts;
  std::shared_ptr<Parts> parts_;
};

struct RivalName {
  RivalId id;
};

/// The last is a family's bare name, as in `Matching(Beta, ...)`.
using Value = std::variant<Array, Sampling, Columns, Closure, Table, RivalName, const CatalogueEntry*>;

/// "a vector", "a distribution", ...
std::string describe(const Value& value);

/// These refuse a value of another kind.
Array as_array(Value value);
Array as_numbers(Value value);
Sampling as_sampling(Value value);

/// Like conform() for an array: puts the rows of the distribution in the order of the shape's labels.
void conform(Shape& shape, Sampling& sampling);

/// The parameters of the calls in progress, innermost first.
struct Locals {
  std::string_view name;
  Value value;
  std::shared_ptr<const Locals> outer;
};

}  // namespace bayes::eval
