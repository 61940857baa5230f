#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace bayes {

/// How a delimited file is arranged, judged from its first rows.
struct Layout {
  char separator = ',';
  std::size_t header_row = 1;
  /// One for each cell of the header; may be empty.
  std::vector<std::string> names;
  /// The commonest number of cells in a row, which trailing separators can make differ from the header's.
  std::size_t usual_width = 0;
  /// The first cell of whatever stands above the header.
  std::string title;
};

Layout find_layout(std::string_view text, const std::string& source);

}  // namespace bayes
