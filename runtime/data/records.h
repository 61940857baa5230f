#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

namespace bayes {

/// One row of a delimited file. The cells are trimmed, and last only as long as the call that is given them.
struct Record {
  /// As a spreadsheet numbers it: from 1, counting blank rows.
  std::size_t row;
  std::span<const std::string_view> cells;
};

/// Where a quotation mark is out of place or never closed.
struct BadQuote {
  std::size_t row;
  std::size_t column;
};

enum class Quoting { Strict, Lenient };

/// Visits each row that is not blank, until the visitor returns false.
std::optional<BadQuote> for_each_record(std::string_view text, char separator, Quoting quoting,
                                        const std::function<bool(const Record&)>& visitor);

}  // namespace bayes
