#pragma once

// What the text of one cell means.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "stdlib/text/unicode.h"

namespace bayes {

/// What a number's spelling says about the decimal mark.
enum class Notation : std::uint8_t {
  Whole,          // 12, 1e6
  Point,          // 12.5
  Comma,          // 12,5
  GroupedPoint,   // 1,234.5 and 1,234,567
  GroupedComma,   // 1.234,5 and 1.234.567
  DoubtfulPoint,  // 1.234
  DoubtfulComma,  // 1,234
};
inline constexpr int kNotations = 7;

struct NumberCell {
  /// A doubtful mark is taken as the decimal one.
  double value;
  Notation notation;
};

/// Without padding, including the no-break and full-width spaces.
std::string_view trim_cell(std::string_view text);
inline bool is_missing_cell(std::string_view text) { return text.empty() || text == "NA"; }
std::optional<NumberCell> read_number_cell(std::string_view text);
std::optional<bool> read_boolean_cell(std::string_view text);
/// In quotation marks and cut short, for a message.
std::string cite_cell(std::string_view text);

}  // namespace bayes
