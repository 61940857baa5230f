#pragma once

// Immutable tables of data. Copies share their cells. Every error is a Refusal in the user's words.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stdlib/work/refusal.h"

namespace bayes {

/// Text cells: for each row, a position among the distinct texts.
struct LabelCells {
  static constexpr int kMissing = -1;

  std::shared_ptr<const std::vector<int>> codes;
  /// In order of first appearance. Each is used by some row.
  std::shared_ptr<const std::vector<std::string>> distinct;
};

class DataColumn {
 public:
  enum class Kind { Numbers, Booleans, Labels };
  /// NaN is missing. Booleans are 0 and 1.
  using Cells = std::shared_ptr<const std::vector<double>>;

  /// For each cell, the zeros that its text has in front or after the decimal mark. Null if none has any.
  using Padding = std::shared_ptr<const std::vector<std::uint8_t>>;

  static DataColumn of_numbers(std::string name, Cells cells, Padding padding = {});
  static DataColumn of_booleans(std::string name, Cells cells);
  /// `why_not_numbers` is what numbers() throws, for a column that was probably meant to hold numbers.
  static DataColumn of_labels(std::string name, LabelCells cells,
                              std::optional<Refusal> why_not_numbers = {});
  /// An empty text is missing.
  static DataColumn of_texts(std::string name, std::span<const std::string> texts);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] std::size_t size() const;
  /// For Labels, refuses. For a file's column the message names the file, row and cell that is not a number.
  [[nodiscard]] const Cells& numbers() const;
  /// The cells as groups. Numbers and booleans are spelled as a script would: 3, 0.5, true.
  [[nodiscard]] LabelCells labels() const;
  /// Two rows that have one number spelt in two ways, such as 1.1 and 1.10.
  [[nodiscard]] std::optional<std::pair<std::size_t, std::size_t>> respelt() const;
  /// The given rows, from 0.
  [[nodiscard]] DataColumn select(std::span<const int> rows) const;

 private:
  DataColumn() = default;

  std::string name_;
  Kind kind_ = Kind::Numbers;
  Cells numbers_;
  Padding padding_;
  LabelCells labels_;
  std::shared_ptr<const Refusal> why_not_numbers_;
};

/// Where each row came from, as a spreadsheet numbers it. Consecutive rows take no memory.
class SourceRows {
 public:
  void append(std::size_t source_row);
  /// Without any append(), row + 1.
  [[nodiscard]] std::size_t at(std::size_t row) const;

 private:
  struct Run {
    std::size_t row;
    std::size_t source_row;
  };
  std::vector<Run> runs_;
  std::size_t size_ = 0;
};

class DataTable {
 public:
  /// `source` names the file, or the table, in messages. Refuses columns of unequal length.
  DataTable(std::string source, std::vector<DataColumn> columns, SourceRows source_rows = {},
            std::vector<std::string> notes = {});

  [[nodiscard]] const std::string& source() const;
  [[nodiscard]] std::size_t rows() const;
  [[nodiscard]] std::span<const DataColumn> columns() const;
  /// Null if there is none. Refuses a name that two columns have.
  [[nodiscard]] const DataColumn* find(std::string_view name) const;
  /// For a row from 0, its number in the source, which survives select().
  [[nodiscard]] std::size_t source_row(std::size_t row) const;
  /// "row 7 of trial.csv"
  [[nodiscard]] std::string place(std::size_t row) const;
  /// What the user should be told about the reading, such as a skipped title.
  [[nodiscard]] std::span<const std::string> notes() const;
  /// What the user should be told before one of its columns makes groups.
  [[nodiscard]] std::optional<Refusal> doubt_about_groups(const DataColumn& column) const;
  /// The given rows, from 0.
  [[nodiscard]] DataTable select(std::span<const int> rows) const;

 private:
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

/// The rows that share one value of a column.
struct RowGroup {
  std::string label;
  std::vector<int> rows;
};

/// In order of first appearance. Rows where the column is missing form the group "NA".
std::vector<RowGroup> group_rows(const DataColumn& column);

/// Reads CSV or TSV as spreadsheets save it. Messages call the file `source`.
DataTable read_table(const std::string& path, const std::string& source);
/// The same for a file's bytes.
DataTable parse_table(std::string_view bytes, const std::string& source);

}  // namespace bayes
