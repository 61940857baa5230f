#pragma once

// Reading and normalising UTF-8.

#include <string>
#include <string_view>

namespace bayes {

struct Character {
  std::string_view bytes;
  /// Negative for a byte that is not UTF-8.
  int code;
};

/// Removes the first character of a text that is not empty.
Character take_character(std::string_view& text);

bool is_ascii(std::string_view text);

/// The length of the longest start of the bytes that is UTF-8.
std::size_t utf8_prefix(std::string_view bytes);

/// With accents composed (NFC), so that texts which look the same are the same.
std::string composed(std::string_view text);
/// With full-width and other compatibility characters made plain (NFKC).
std::string plain_form(std::string_view text);
/// Without differences of case and width.
std::string folded(std::string_view text);

}  // namespace bayes
