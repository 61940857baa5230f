#pragma once

#include <string>
#include <string_view>

#include "stdlib/text/unicode.h"

namespace bayes::lang {

/// The length of the longest start of the text that is valid UTF-8 and holds no NUL.
std::size_t valid_length(std::string_view text);
/// An invalid byte becomes U+FFFD.
std::u32string decode(std::string_view text);

bool starts_name(char32_t c);
bool continues_name(char32_t c);
bool is_invisible(char32_t c);

}  // namespace bayes::lang
