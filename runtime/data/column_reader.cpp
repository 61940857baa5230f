#include "runtime/data/column_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/data/reserve.h"
#include "stdlib/math/estimate.h"

namespace bayes {
namespace {

constexpr std::string_view kNotANumber = "which is not a number";

std::string help_for_text(std::string_view text) {
  if (text.ends_with('%')) return "save the column as plain numbers, without the percent sign";
  return "write a plain number there, or leave the cell empty or NA if the value is missing";
}

std::uint8_t padding_of(std::string_view text, Notation notation) {
  const bool is_whole = notation == Notation::Whole;
  if (text.size() < 2 || (is_whole ? text.front() : text.back()) != '0') return 0;
  return static_cast<std::uint8_t>(is_whole ? std::min(text.find_first_not_of('0'), text.size() - 1)
                                            : text.size() - 1 - text.find_last_not_of('0'));
}

/// Merges the labels that differ only in how their accents are stored.
LabelCells with_composed_accents(LabelCells cells) {
  if (std::ranges::all_of(*cells.distinct, [](const std::string& text) { return composed(text) == text; })) {
    return cells;
  }
  std::vector<std::string> spellings(cells.distinct->size());
  std::ranges::transform(*cells.distinct, spellings.begin(), composed);
  LabelBuilder merged;
  for (const int code : *cells.codes) {
    code == LabelCells::kMissing ? merged.add_missing() : merged.add(spellings[code]);
  }
  return std::move(merged).finish();
}

}  // namespace

ColumnReader::ColumnReader(std::string name, const std::string& source, std::size_t expected_rows)
    : name_(std::move(name)), source_(&source), expected_rows_(expected_rows) {}

void ColumnReader::add(std::string_view text, std::size_t row) {
  const bool missing = is_missing_cell(text);
  if (state_ == State::Blank && !missing) choose_kind(text, row);
  switch (state_) {
    case State::Blank: ++leading_blanks_; break;
    case State::Numbers: add_number(missing ? "nan" : text, row); break;
    case State::Booleans:
      if (const std::optional<bool> truth = read_boolean_cell(text); truth || missing) {
        numbers_.push_back(truth ? static_cast<double>(*truth) : kNaN);
      } else {
        give_up({row, std::string(text)}, "which is neither TRUE nor FALSE",
                "correct the cell, or leave it empty or NA if the value is missing");
      }
      break;
    case State::Labels: missing ? labels_.add_missing() : labels_.add(text); break;
    case State::Misfit: break;
  }
}

void ColumnReader::choose_kind(std::string_view text, std::size_t row) {
  state_ = read_number_cell(text)    ? State::Numbers
           : read_boolean_cell(text) ? State::Booleans
                                     : State::Labels;
  if (state_ == State::Labels) {
    why_not_numbers_ = refusal({row, std::string(text)}, kNotANumber, help_for_text(text));
    labels_.reserve(expected_rows_);
    for (std::size_t i = 0; i < leading_blanks_; ++i) labels_.add_missing();
  } else {
    reserve_to_fill(numbers_, expected_rows_);
    reserve_to_fill(notations_, expected_rows_);
    numbers_.assign(leading_blanks_, kNaN);
    notations_.assign(leading_blanks_, Notation::Whole);
  }
}

void ColumnReader::add_number(std::string_view text, std::size_t row) {
  const std::optional<NumberCell> cell = read_number_cell(text);
  if (!cell) return give_up({row, std::string(text)}, kNotANumber, help_for_text(text));
  if (!saw(cell->notation)) firsts_[static_cast<int>(cell->notation)] = {row, std::string(text)};
  if (const std::uint8_t zeros = padding_of(text, cell->notation); zeros > 0) {
    padding_.resize(numbers_.size());
    padding_.push_back(zeros);
  }
  numbers_.push_back(cell->value);
  notations_.push_back(cell->notation);
}

bool ColumnReader::sums_to(std::string_view text) const {
  const std::optional<NumberCell> cell = read_number_cell(text);
  if (state_ != State::Numbers || numbers_.size() < 2 || !cell || cell->value == 0) return false;
  double sum = 0;
  for (const double x : numbers_) sum += std::isnan(x) ? 0 : x;
  return std::abs(sum - cell->value) <= 1e-6 * std::abs(sum);
}

void ColumnReader::contribute_to(DecimalHints& hints) const {
  if (state_ != State::Numbers) return;
  hints.point = hints.point || saw(Notation::Point) || saw(Notation::GroupedPoint);
  hints.comma = hints.comma || saw(Notation::Comma) || saw(Notation::GroupedComma);
}

/// A doubtful mark groups thousands only if the column plainly groups others with it, and is decimal only
/// if the column, or failing that the file, speaks for that alone.
void ColumnReader::settle_decimal_mark(const DecimalHints& hints) {
  DecimalHints own;
  contribute_to(own);
  if (own.point && own.comma) {
    const Witness& point = first(saw(Notation::Point) ? Notation::Point : Notation::GroupedPoint);
    return give_up(first(saw(Notation::Comma) ? Notation::Comma : Notation::GroupedComma),
                   fmt::format("but row {} has {}", point.row, cite_cell(point.text)),
                   "use one decimal mark throughout the column");
  }
  const bool file_has_commas = hints.comma && hints.separator != ',';
  const bool point = own.point || (!own.comma && !file_has_commas && (hints.point || hints.separator != ';'));
  const bool comma = own.comma || (!own.point && file_has_commas && !hints.point);
  const auto resolve = [&](Notation doubtful, bool is_decimal, bool groups) {
    if (!saw(doubtful) || is_decimal || state_ != State::Numbers) return;
    if (!groups) {
      return give_up(first(doubtful), "where the mark may be decimal or may separate thousands",
                     "write 1234 for a whole number, or show that the mark is decimal with a fourth digit, "
                     "as in 1.2340");
    }
    for (std::size_t i = 0; i < numbers_.size(); ++i) {
      if (notations_[i] == doubtful) numbers_[i] = std::round(numbers_[i] * 1000);
    }
  };
  resolve(Notation::DoubtfulComma, comma, saw(Notation::GroupedPoint));
  resolve(Notation::DoubtfulPoint, point, saw(Notation::GroupedComma));
}

bool ColumnReader::settle(const DecimalHints& hints) {
  if (state_ == State::Numbers) settle_decimal_mark(hints);
  notations_ = std::vector<Notation>();
  if (state_ != State::Misfit) return false;
  state_ = State::Labels;
  return true;
}

Refusal ColumnReader::refusal(const Witness& cell, std::string_view fault, std::string help) const {
  return Refusal(fmt::format("row {} of {} has {} in column `{}`, {}", cell.row, *source_,
                             cite_cell(cell.text), name_, fault),
                 std::move(help));
}

void ColumnReader::give_up(const Witness& cell, std::string_view fault, std::string help) {
  why_not_numbers_ = refusal(cell, fault, std::move(help));
  state_ = State::Misfit;
  numbers_ = std::vector<double>();
}

DataColumn ColumnReader::finish() && {
  if (state_ == State::Labels) {
    return DataColumn::of_labels(name_, with_composed_accents(std::move(labels_).finish()), why_not_numbers_);
  }
  if (state_ == State::Blank) numbers_.assign(leading_blanks_, kNaN);
  if (!padding_.empty()) padding_.resize(numbers_.size());
  auto padding =
      padding_.empty() ? nullptr : std::make_shared<const std::vector<std::uint8_t>>(std::move(padding_));
  auto cells = std::make_shared<const std::vector<double>>(std::move(numbers_));
  return state_ == State::Booleans ? DataColumn::of_booleans(name_, cells)
                                   : DataColumn::of_numbers(name_, cells, std::move(padding));
}

}  // namespace bayes
