#include <fmt/core.h>

#include <algorithm>

#include "runtime/render/cells.h"
#include "runtime/render/characters.h"

namespace bayes {
namespace {

using namespace render;

/// A heading and the cells below it, all of one width.
using TextColumn = std::vector<std::string>;
constexpr int kGap = 2;

int widest(const TextColumn& column) {
  int width = 0;
  for (const std::string& cell : column) width = std::max(width, width_of(cell));
  return width;
}

TextColumn aligned_left(TextColumn column) {
  const int width = widest(column);
  for (std::string& cell : column) cell = padded_right(cell, width);
  return column;
}

TextColumn aligned_on_points(const std::string& heading, TextColumn cells) {
  const auto whole_width = [](const std::string& cell) {
    return width_of(cell.substr(0, cell.find_first_of(". ")));
  };
  int point = 0;
  for (const std::string& cell : cells) point = std::max(point, whole_width(cell));
  for (std::string& cell : cells) cell.insert(0, spaces(point - whole_width(cell)));
  cells = aligned_left(std::move(cells));
  cells.insert(cells.begin(), heading);
  const int width = widest(cells);
  for (std::string& cell : cells) cell = padded_left(cell, width);
  return cells;
}

std::vector<TextColumn> lay_out(const Report& report, const std::vector<const Row*>& rows, int digits) {
  TextColumn names = {""};
  for (const Row* row : rows) names.push_back(printable(row->name));
  std::vector<TextColumn> columns = {aligned_left(std::move(names))};
  for (std::size_t c = 0; c < report.columns.size(); ++c) {
    TextColumn cells;
    for (const Row* row : rows) cells.push_back(shown_text(row->cells[c], digits));
    if (holds_numbers(report, c)) {
      columns.push_back(aligned_on_points(printable(report.columns[c]), std::move(cells)));
    } else {
      cells.insert(cells.begin(), printable(report.columns[c]));
      columns.push_back(aligned_left(std::move(cells)));
    }
  }
  return columns;
}

/// A last column of sentences wraps under itself.
std::string line_of(const std::vector<TextColumn>& columns, std::size_t index, int width) {
  constexpr int kNarrowestProse = 24;
  std::string line;
  for (std::size_t c = 0; c + 1 < columns.size(); ++c) line += spaces(kGap) + columns[c][index];
  const std::string& last = columns.back()[index];
  const int indent = width_of(line) + kGap;
  if (width_of(last) > kNarrowestProse && indent + width_of(last) > width) {
    line += wrapped(last, std::max(width, indent + kNarrowestProse), indent).substr(indent - kGap);
  } else {
    line += spaces(kGap) + last;
  }
  return line.erase(line.find_last_not_of(" \n") + 1);
}

}  // namespace

std::string to_text(const Report& report, const TextStyle& style) {
  const std::size_t count = report.rows.size();
  const std::size_t hidden = style.most_rows > 0 && count > style.most_rows ? count - style.most_rows : 0;
  const std::size_t head = hidden > 0 ? style.most_rows - style.most_rows / 3 : count;
  std::vector<const Row*> rows;
  for (std::size_t i = 0; i < count; ++i) {
    if (i < head || i >= head + hidden) rows.push_back(&report.rows[i]);
  }
  const std::vector<TextColumn> columns = lay_out(report, rows, style.digits);

  std::string text = painted(heading_of(report), kBold, style);
  if (!report.method.empty()) text += painted(" (" + report.method + ")", kFaint, style);
  text += '\n' + painted(line_of(columns, 0, style.width), kFaint, style) + '\n';
  for (std::size_t i = 0; i < rows.size(); ++i) {
    text += line_of(columns, i + 1, style.width) + '\n';
    if (hidden > 0 && i + 1 == head) {
      text += painted(fmt::format("  … {} more rows; write to a file or a pipe to see all", hidden), kFaint,
                      style) +
              '\n';
    }
  }
  for (const std::string& note : notes_of(report, style.digits)) {
    text += wrapped("note: " + printable(note), style.width, kGap);
  }
  return text;
}

std::string to_text(const Output& output, const TextStyle& style) {
  return std::visit([&](const auto& shown) { return to_text(shown, style); }, output);
}

}  // namespace bayes
