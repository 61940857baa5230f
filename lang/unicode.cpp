#include "lang/unicode.h"

#include <utf8proc.h>

#include <algorithm>

namespace bayes::lang {
namespace {

utf8proc_category_t category(char32_t c) { return utf8proc_category(static_cast<utf8proc_int32_t>(c)); }

}  // namespace

std::size_t valid_length(std::string_view text) { return std::min(utf8_prefix(text), text.find('\0')); }

std::u32string decode(std::string_view text) {
  std::u32string characters;
  while (!text.empty()) {
    const int code = take_character(text).code;
    characters += code < 0 ? U'\uFFFD' : static_cast<char32_t>(code);
  }
  return characters;
}

bool starts_name(char32_t c) {
  if (c < 0x80) return c == '_' || ((c | 0x20U) >= 'a' && (c | 0x20U) <= 'z');
  const auto kind = category(c);
  return (kind >= UTF8PROC_CATEGORY_LU && kind <= UTF8PROC_CATEGORY_LO) || kind == UTF8PROC_CATEGORY_NL;
}

bool continues_name(char32_t c) {
  if (c < 0x80) return starts_name(c) || (c >= '0' && c <= '9');
  const auto kind = category(c);
  const bool subscript_digit = c >= U'\u2080' && c <= U'\u2089';
  return (kind >= UTF8PROC_CATEGORY_LU && kind <= UTF8PROC_CATEGORY_NL) || subscript_digit;
}

bool is_invisible(char32_t c) { return category(c) >= UTF8PROC_CATEGORY_ZS; }

}  // namespace bayes::lang
