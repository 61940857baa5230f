// A file becomes a table: bytes -> text -> layout -> rows -> columns.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <unordered_map>
#include <utility>

#include "runtime/data/column_reader.h"
#include "runtime/data/file.h"
#include "runtime/data/layout.h"
#include "runtime/data/records.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

using namespace std::string_view_literals;

/// Also keeps the number of rows within an int.
constexpr std::size_t kMostTableBytes = std::size_t{4000} << 20U;
static_assert(kMostTableBytes / 2 <= std::numeric_limits<int>::max());

bool names_a_total(std::string_view cell) {
  static constexpr std::array kWords = {"total"sv, "totals"sv, "grand total"sv, "sum"sv,
                                        "summe"sv, "gesamt"sv, "totale"sv,      "totaal"sv,
                                        "合計"sv,  "総計"sv,   "合计"sv};
  std::string word = folded(cell);
  if (word.ends_with(':')) word.pop_back();
  return std::ranges::find(kWords, word) != kWords.end();
}

/// Two labels of a grouping column that were probably meant to be one.
std::optional<std::string> note_lookalikes(const DataColumn& column, const std::string& source) {
  constexpr std::size_t kMostGroups = 10'000;
  if (column.kind() != DataColumn::Kind::Labels) return std::nullopt;
  const LabelCells cells = column.labels();
  if (cells.distinct->size() > std::min(kMostGroups, column.size() / 2)) return std::nullopt;
  std::unordered_map<std::string, std::string_view> seen;
  for (const std::string& label : *cells.distinct) {
    std::string key = folded(label);
    if (key.ends_with('.')) key.pop_back();
    const auto [entry, is_new] = seen.emplace(std::move(key), label);
    if (is_new) continue;
    return fmt::format("column `{}` of {} has both {} and {}, which count as different labels", column.name(),
                       source, cite_cell(entry->second), cite_cell(label));
  }
  return std::nullopt;
}

class TableReader {
 public:
  TableReader(std::string_view text, const std::string& source)
      : text_(text), source_(source), layout_(find_layout(text, source)) {
    const std::size_t width = std::max(layout_.names.size(), layout_.usual_width);
    const std::size_t lines = std::ranges::count(text, '\n') + 1;
    const std::size_t expected_rows = std::min(lines, text.size() / width);
    require_memory(expected_rows * width * sizeof(double));
    for (const std::string& name : layout_.names) {
      const std::size_t number = columns_.size() + 1;
      columns_.emplace_back(name.empty() ? fmt::format("column{}", number) : name, source, expected_rows);
      if (!name.empty()) named_width_ = number;
    }
    if (!layout_.title.empty()) {
      notes_.push_back(fmt::format("the header of {} is row {}; what stands above it ({}) is skipped", source,
                                   layout_.header_row, cite_cell(layout_.title)));
    }
  }

  DataTable read() && {
    read_rows();
    reread_misfits();
    std::vector<DataColumn> columns;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (layout_.names[i].empty() && columns_[i].is_blank()) continue;
      columns.push_back(std::move(columns_[i]).finish());
      if (auto note = note_lookalikes(columns.back(), source_)) notes_.push_back(std::move(*note));
    }
    return {source_, std::move(columns), std::move(source_rows_), std::move(notes_)};
  }

 private:
  static std::string_view cell(const Record& record, std::size_t column) {
    return column < record.cells.size() ? record.cells[column] : "";
  }

  void read_rows() {
    std::vector<std::string> total;
    std::size_t total_row = 0;
    const auto add_total = [&] {
      add({total_row, std::vector<std::string_view>(total.begin(), total.end())});
    };
    // Only the last row can be a total, so one that says so waits until the next is seen.
    const auto bad = for_each_record(text_, layout_.separator, Quoting::Strict, [&](const Record& record) {
      if (record.row <= layout_.header_row) return true;
      check_width(record);
      if (!total.empty()) add_total();
      total.clear();
      if (total_row == 0 && starts_with_total(record)) {
        total.assign(record.cells.begin(), record.cells.end());
        total_row = record.row;
      } else {
        add(record);
      }
      return true;
    });
    if (bad) {
      throw Refusal(
          fmt::format("row {} of {} has a quotation mark in column {} that is stray or never closed",
                      bad->row, source_, bad->column),
          "put the whole cell in quotation marks, and double any inside it");
    }
    if (!total.empty() && !skip_total(total, total_row)) add_total();
    if (last_row_ == 0) throw Refusal(fmt::format("{} has a header but no rows", source_));
  }

  static bool starts_with_total(const Record& record) {
    const std::string_view first = *std::ranges::find_if_not(record.cells, &std::string_view::empty);
    const bool may_be = first.size() >= 3 && first.size() <= 12 &&
                        "TtSsGg\xE5\xE7"sv.find(first[0]) != first.npos &&
                        std::ranges::none_of(first, [](char c) { return c >= '0' && c <= '9'; });
    return may_be && names_a_total(first);
  }

  bool skip_total(const std::vector<std::string>& cells, std::size_t row) {
    bool adds_up = false;
    for (std::size_t i = 0; i < std::min(cells.size(), columns_.size()); ++i) {
      adds_up = adds_up || columns_[i].sums_to(cells[i]);
    }
    notes_.push_back(fmt::format("row {} of {} {}", row, source_,
                                 adds_up ? "is the total of the rows above it, and is skipped"
                                         : "is called a total but does not add up, so it is read as data"));
    return adds_up;
  }

  void check_width(const Record& record) const {
    const std::size_t width = record.cells.size();
    if (width == columns_.size()) return;
    const auto extra = record.cells.subspan(std::min(width, columns_.size()));
    const bool differs_by_trailing_separators = width == layout_.usual_width && width >= named_width_ &&
                                                std::ranges::all_of(extra, &std::string_view::empty);
    if (differs_by_trailing_separators) return;
    throw Refusal(fmt::format("row {} of {} has {} cell{}, but the header in row {} has {} column{}",
                              record.row, source_, width, width == 1 ? "" : "s", layout_.header_row,
                              columns_.size(), columns_.size() == 1 ? "" : "s"),
                  extra.empty()
                      ? fmt::format("the row ends before column `{}`; give it a cell for each column, "
                                    "or delete it if it is not data",
                                    layout_.names[width])
                      : "put quotation marks around a cell that contains the separator");
  }

  void add(const Record& record) {
    if (columns_.size() == 1 && last_row_ != 0 && record.row > last_row_ + 1 && !noted_gap_) {
      notes_.push_back(
          fmt::format("blank rows of {}, such as row {}, are skipped; write NA for a missing value", source_,
                      last_row_ + 1));
      noted_gap_ = true;
    }
    for (std::size_t i = 0; i < columns_.size(); ++i) columns_[i].add(cell(record, i), record.row);
    source_rows_.append(record.row);
    last_row_ = record.row;
  }

  void reread_misfits() {
    DecimalHints hints{.separator = layout_.separator};
    for (const ColumnReader& column : columns_) column.contribute_to(hints);
    std::vector<std::size_t> misfits;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i].settle(hints)) misfits.push_back(i);
    }
    if (misfits.empty()) return;
    for_each_record(text_, layout_.separator, Quoting::Strict, [&](const Record& record) {
      if (record.row <= layout_.header_row) return true;
      for (const std::size_t i : misfits) columns_[i].add(cell(record, i), record.row);
      return record.row < last_row_;
    });
  }

  std::string_view text_;
  const std::string& source_;
  Layout layout_;
  std::vector<ColumnReader> columns_;
  std::size_t named_width_ = 0;
  SourceRows source_rows_;
  std::size_t last_row_ = 0;
  bool noted_gap_ = false;
  std::vector<std::string> notes_;
};

}  // namespace

DataTable parse_table(std::string_view bytes, const std::string& source) {
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xD0\xCF\x11\xE0") ||
      bytes.starts_with("\x1F\x8B")) {
    throw Refusal(fmt::format("{} is a workbook or an archive, not a text file", source),
                  "save the table as CSV");
  }
  const std::optional<std::string> recoded = recode_as_utf8(bytes, source);
  std::string_view text = recoded ? std::string_view(*recoded) : bytes;
  if (text.substr(0, 2).find('\0') != std::string_view::npos) {
    throw Refusal(fmt::format("{} is not text, or is UTF-16 without a byte-order mark", source),
                  "save the file as UTF-8");
  }
  constexpr std::string_view kByteOrderMark = "\uFEFF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return TableReader(text, source).read();
}

DataTable read_table(const std::string& path, const std::string& source) {
  return parse_table(FileBytes(path, source, kMostTableBytes).view(), source);
}

}  // namespace bayes
