#include <fmt/core.h>

#include <algorithm>

#include "bayes/render.h"
#include "runtime/render/cells.h"

namespace bayes {
namespace {

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
bool looks_like_formula(std::string_view text) {
  const std::size_t first = text.find_first_not_of(' ');
  if (first == std::string_view::npos) return false;
  const bool negative_number =
      text[first] == '-' && text.find_first_not_of("0123456789.", first + 1) == text.npos;
  return std::string_view("=+-@").find(text[first]) != std::string_view::npos && !negative_number;
}

std::string text_field(std::string_view text) {
  const std::string field = (looks_like_formula(text) ? "'" : "") + printable(text);
  if (field.find_first_of(",;\"") == std::string::npos) return field;
  std::string quoted = "\"";
  for (const char c : field) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string value_field(const Cell& cell) {
  if (const auto* number = std::get_if<Number>(&cell)) return render::exact_text(number->value);
  if (const auto* text = std::get_if<std::string>(&cell)) return text_field(*text);
  if (const auto* truth = std::get_if<bool>(&cell)) return *truth ? "true" : "false";
  return "";
}

std::string error_field(const Cell& cell) {
  const auto* number = std::get_if<Number>(&cell);
  return number != nullptr ? render::exact_text(number->error) : "";
}

void include(std::vector<std::string>& names, const std::string& name) {
  if (std::ranges::find(names, name) == names.end()) names.push_back(name);
}

std::string fields(const Report& report, const Row& row, const std::vector<std::string>& columns,
                   std::string (*field)(const Cell&)) {
  std::string text;
  for (const std::string& name : columns) {
    const std::size_t c = std::ranges::find(report.columns, name) - report.columns.begin();
    text += ',' + (c < row.cells.size() ? field(row.cells[c]) : "");
  }
  return text;
}

}  // namespace

void CsvWriter::add(const Result& result) {
  grouped_ = grouped_ || result.group;
  const std::string group = result.group ? text_field(*result.group) + ',' : "";
  for (const Output& output : result.outputs) {
    const auto* report = std::get_if<Report>(&output);
    if (report == nullptr) continue;
    for (std::size_t c = 0; c < report->columns.size(); ++c) {
      include(value_columns_, report->columns[c]);
      if (render::holds_numbers(*report, c)) include(error_columns_, report->columns[c]);
    }
    for (const Row& row : report->rows) {
      lines_.push_back({fmt::format("{}{},{},{}", group, report->kind, report->line, text_field(row.name)),
                        {fields(*report, row, value_columns_, value_field), value_columns_.size()},
                        {fields(*report, row, error_columns_, error_field), error_columns_.size()}});
    }
  }
}

std::string CsvWriter::finish() const {
  std::string text = grouped_ ? "group,report,line,name" : "report,line,name";
  for (const std::string& name : value_columns_) text += ',' + text_field(name);
  for (const std::string& name : error_columns_) text += ',' + text_field(name + "_error");
  text += '\n';
  for (const Line& line : lines_) {
    text.append(line.key).append(line.values.text).append(value_columns_.size() - line.values.count, ',');
    text.append(line.errors.text).append(error_columns_.size() - line.errors.count, ',').append("\n");
  }
  return text;
}

std::string to_csv(const Result& result) {
  CsvWriter writer;
  writer.add(result);
  return writer.finish();
}

}  // namespace bayes
