#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/data/cell.h"
#include "runtime/data/label_builder.h"
#include "runtime/data/table.h"

namespace bayes {

/// What a whole file suggests about its decimal mark.
struct DecimalHints {
  bool point = false;
  bool comma = false;
  char separator = ',';
};

/// Turns a file's cells into one column. The first cell that is not missing sets the kind. If a later one
/// does not fit, the column is read again as labels, and remembers why for whoever wants its numbers.
class ColumnReader {
 public:
  ColumnReader(std::string name, const std::string& source, std::size_t expected_rows);

  void add(std::string_view text, std::size_t row);
  /// Whether the text is a number that equals the sum of the cells so far.
  [[nodiscard]] bool sums_to(std::string_view text) const;
  void contribute_to(DecimalHints& hints) const;
  /// Ends the first reading. Returns true if every cell must be added again.
  bool settle(const DecimalHints& hints);
  [[nodiscard]] bool is_blank() const { return state_ == State::Blank; }
  [[nodiscard]] DataColumn finish() &&;

 private:
  enum class State { Blank, Numbers, Booleans, Labels, Misfit };
  struct Witness {
    std::size_t row = 0;
    std::string text;
  };

  void choose_kind(std::string_view text, std::size_t row);
  void add_number(std::string_view text, std::size_t row);
  void settle_decimal_mark(const DecimalHints& hints);
  void give_up(const Witness& cell, std::string_view fault, std::string help);
  [[nodiscard]] Refusal refusal(const Witness& cell, std::string_view fault, std::string help) const;
  [[nodiscard]] const Witness& first(Notation notation) const { return firsts_[static_cast<int>(notation)]; }
  [[nodiscard]] bool saw(Notation notation) const { return first(notation).row != 0; }

  std::string name_;
  const std::string* source_;
  std::size_t expected_rows_;
  State state_ = State::Blank;
  std::size_t leading_blanks_ = 0;
  std::vector<double> numbers_;
  std::vector<Notation> notations_;
  /// As far as the last cell that has any.
  std::vector<std::uint8_t> padding_;
  std::array<Witness, kNotations> firsts_;
  LabelBuilder labels_;
  std::optional<Refusal> why_not_numbers_;
};

}  // namespace bayes
