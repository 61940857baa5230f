#include "runtime/data/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace bayes {

void SourceRows::append(std::size_t source_row) {
  const bool continues = !runs_.empty() && runs_.back().source_row + (size_ - runs_.back().row) == source_row;
  if (!continues) runs_.push_back({size_, source_row});
  ++size_;
}

std::size_t SourceRows::at(std::size_t row) const {
  if (runs_.empty()) return row + 1;
  const Run& run = *std::prev(std::ranges::upper_bound(runs_, row, {}, &Run::row));
  return run.source_row + (row - run.row);
}

struct DataTable::Parts {
  std::string source;
  std::vector<DataColumn> columns;
  SourceRows source_rows;
  std::vector<std::string> notes;
};

DataTable::DataTable(std::string source, std::vector<DataColumn> columns, SourceRows source_rows,
                     std::vector<std::string> notes) {
  for (const DataColumn& column : columns) {
    if (column.size() == columns.front().size()) continue;
    throw Refusal(fmt::format("the columns of {} differ in length: `{}` has {} rows and `{}` has {}", source,
                              columns.front().name(), columns.front().size(), column.name(), column.size()));
  }
  parts_ = std::make_shared<const Parts>(
      Parts{std::move(source), std::move(columns), std::move(source_rows), std::move(notes)});
}

const std::string& DataTable::source() const { return parts_->source; }
std::size_t DataTable::rows() const { return columns().empty() ? 0 : columns().front().size(); }
std::span<const DataColumn> DataTable::columns() const { return parts_->columns; }
std::size_t DataTable::source_row(std::size_t row) const { return parts_->source_rows.at(row); }
std::span<const std::string> DataTable::notes() const { return parts_->notes; }

std::string DataTable::place(std::size_t row) const {
  return fmt::format("row {} of {}", source_row(row), source());
}

const DataColumn* DataTable::find(std::string_view name) const {
  const DataColumn* found = nullptr;
  for (const DataColumn& column : columns()) {
    if (column.name() != name) continue;
    if (found != nullptr) {
      throw Refusal(fmt::format("{} has two columns called `{}`", source(), name), "rename one of them");
    }
    found = &column;
  }
  return found;
}

std::optional<Refusal> DataTable::doubt_about_groups(const DataColumn& column) const {
  const auto rows = column.respelt();
  if (!rows) return std::nullopt;
  return Refusal(
      fmt::format(
          "rows {} and {} of {} spell the number {} differently in column `{}`, and are taken as one group",
          source_row(rows->first), source_row(rows->second), source(), (*column.numbers())[rows->first],
          column.name()),
      "if these are different codes, put a letter in front of each");
}

DataTable DataTable::select(std::span<const int> rows) const {
  std::vector<DataColumn> picked;
  picked.reserve(columns().size());
  for (const DataColumn& column : columns()) picked.push_back(column.select(rows));
  SourceRows source_rows;
  for (const int row : rows) source_rows.append(source_row(row));
  return {source(), std::move(picked), std::move(source_rows)};
}

std::vector<RowGroup> group_rows(const DataColumn& column) {
  const LabelCells cells = column.labels();
  constexpr int kUnseen = -1;
  std::vector<int> group_of(cells.distinct->size() + 1, kUnseen);
  std::vector<RowGroup> groups;
  int row = 0;
  for (const int code : *cells.codes) {
    int& group = group_of[code - LabelCells::kMissing];
    if (group == kUnseen) {
      group = static_cast<int>(groups.size());
      groups.push_back({code == LabelCells::kMissing ? "NA" : (*cells.distinct)[code], {}});
    }
    groups[group].rows.push_back(row++);
  }
  return groups;
}

}  // namespace bayes
