#include <fmt/core.h>

#include <algorithm>

#include "bayes/result.h"

namespace bayes {

const Row& Report::row(std::string_view name) const {
  const auto found = std::ranges::find(rows, name, &Row::name);
  if (found == rows.end()) throw std::out_of_range(fmt::format("the report has no row `{}`", name));
  return *found;
}

const Cell& Report::cell(std::size_t row, std::string_view column) const {
  const auto found = std::ranges::find(columns, column);
  if (found == columns.end()) throw std::out_of_range(fmt::format("the report has no column `{}`", column));
  if (row >= rows.size()) throw std::out_of_range(fmt::format("the report has only {} rows", rows.size()));
  return rows[row].cells[found - columns.begin()];
}

const Cell& Report::cell(std::string_view row, std::string_view column) const {
  return cell(static_cast<std::size_t>(&this->row(row) - rows.data()), column);
}

const Number& Report::number(std::string_view row, std::string_view column) const {
  const auto* number = std::get_if<Number>(&cell(row, column));
  if (number == nullptr)
    throw std::out_of_range(fmt::format("the `{}` of `{}` is not a number", column, row));
  return *number;
}

bool Report::accurate() const {
  return std::ranges::all_of(rows, [](const Row& row) {
    return std::ranges::all_of(row.cells, [](const Cell& cell) {
      return !std::holds_alternative<Number>(cell) || std::get<Number>(cell).accurate;
    });
  });
}

bool Result::ok() const {
  return std::ranges::count(diagnostics, Severity::Error, &Diagnostic::severity) == 0;
}

bool Result::accurate() const {
  return std::ranges::all_of(outputs, [](const Output& output) {
    return !std::holds_alternative<Report>(output) || std::get<Report>(output).accurate();
  });
}

const Report& Result::report(std::size_t index) const {
  std::size_t count = 0;
  for (const Output& output : outputs) {
    if (std::holds_alternative<Report>(output) && count++ == index) return std::get<Report>(output);
  }
  if (!ok()) throw Error(*std::ranges::find(diagnostics, Severity::Error, &Diagnostic::severity));
  throw std::out_of_range(fmt::format("the run gave only {} reports", count));
}

}  // namespace bayes
