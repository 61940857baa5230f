#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace bayes {

/// A number with a bound on its absolute error. NaN means "undefined".
struct Number {
  double value = 0;
  double error = 0;
  /// False when the error is larger than the tolerance allows.
  bool accurate = true;
};

/// Null, a number, text or a truth value.
using Cell = std::variant<std::monostate, Number, std::string, bool>;

struct Row {
  std::string name;
  /// One for each of the report's columns.
  std::vector<Cell> cells;
};

/// The table that one `report` statement gives.
struct Report {
  /// "summary", "credible", ..., or "value" for plain expressions.
  std::string kind;
  /// Where the statement starts.
  int line = 0;
  /// "exact" or "quadrature".
  std::string method = {};
  /// A heading for people, such as "95% credible interval".
  std::string title = {};
  std::vector<std::string> columns = {};
  std::vector<Row> rows = {};
  std::vector<std::string> notes = {};

  /// These throw std::out_of_range for a row or column that is not there.
  [[nodiscard]] const Row& row(std::string_view name) const;
  [[nodiscard]] const Cell& cell(std::size_t row, std::string_view column) const;
  [[nodiscard]] const Cell& cell(std::string_view row, std::string_view column) const;
  [[nodiscard]] const Number& number(std::string_view row, std::string_view column) const;
  /// Whether every number met its tolerance.
  [[nodiscard]] bool accurate() const;
};

}  // namespace bayes
