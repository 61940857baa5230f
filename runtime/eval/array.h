#pragma once

#include <span>

#include "runtime/data/table.h"
#include "runtime/eval/labels.h"
#include "stdlib/expr/expr.h"

namespace bayes::eval {

enum class Type { Number, Boolean, Text };

/// The table column that a value was read from, for messages.
struct Origin {
  DataTable table;
  const DataColumn* column;
  /// The table before any mask or grouping.
  DataTable whole;
};

struct Shape {
  /// Where labels came from. A vector without labels is likeliest to follow the order of the last.
  enum class Source : std::uint8_t { Mask, Typed, Declared, Table };

  std::size_t length = 1;
  bool is_vector = false;
  /// Null when the elements are numbered from 1.
  LabelsPtr labels = {};
  /// Those numbers were declared, as in `a[1..3]`, so they match the same labels in another order.
  bool is_numbered = false;
  Source source = Source::Typed;
  /// It was made from the same labels in two orders, and the other is as likely to be meant.
  bool has_two_orders = false;
  /// The distinct labels that an index picked. Its elements still go by position.
  LabelsPtr picked = {};

  [[nodiscard]] bool has_names() const { return labels || is_numbered; }
  [[nodiscard]] std::string label(std::size_t i) const {
    return labels ? (*labels)[i] : std::to_string(i + 1);
  }
};

/// A scalar or a vector, constant or random. NaN is a missing value.
struct Array {
  /// One row for each element, or one row for all of them.
  Expr expr;
  Shape shape = {};
  Type type = Type::Number;
  /// For text: the value k stands for word k, counted from 1.
  LabelsPtr words = {};
  std::shared_ptr<const Origin> origin = {};

  [[nodiscard]] std::size_t length() const { return shape.length; }
  [[nodiscard]] bool is_vector() const { return shape.is_vector; }
  [[nodiscard]] bool is_constant() const { return expr.is_constant(); }
  /// A value of its type as a script would write it, without quotes.
  [[nodiscard]] std::string spell(double value) const;
  /// The given elements, from 0, as an unlabelled vector.
  [[nodiscard]] Array pick(const Indices& positions) const;
};

Array text(std::string word);
Array vector_of(std::vector<double> values, Type type = Type::Number);
Array vector_of(const DataColumn& column);
/// A vector of scalars, all text or all not.
Array vector_of(std::span<const Array> elements);

/// Refuses a length that is over the limit or the memory budget.
std::size_t checked_length(double length);
/// The same for work that takes each element separately.
void check_separately(std::size_t length, std::string_view what);

/// Refuses text, naming the cell that is not a number if it came from a table.
void require_numbers(const Array& x);
/// Refuses anything but truth values, or numbers that can only be 0 or 1.
void require_condition(const Array& x, std::string_view what);

/// Widens `shape` to cover `x`, which is put in the same order if both have the same labels.
void conform(Shape& shape, Array& x);
/// The shape that the operands share. Refuses vectors of different lengths.
Shape conform(std::span<Array> operands);

/// Recodes text operands so that they have the same words.
void share_words(std::span<Array> operands);
/// table[k - first], for a whole number k that is in range.
Expr look_up(const Expr& k, double first, std::span<const Expr> table);

/// The rows where a constant mask holds.
Indices rows_where(const Array& mask);

}  // namespace bayes::eval
