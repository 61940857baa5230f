#include "lang/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace bayes::lang {
namespace {

const utf8proc_uint8_t* bytes(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

/// The length of the first character, or a negative number if it is invalid.
utf8proc_ssize_t read(std::string_view text, utf8proc_int32_t& c) {
  return utf8proc_iterate(bytes(text), static_cast<utf8proc_ssize_t>(text.size()), &c);
}

std::string normalised(std::string_view text, int options) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return std::string(text);
  utf8proc_uint8_t* mapped = nullptr;
  const auto size = utf8proc_map(bytes(text), static_cast<utf8proc_ssize_t>(text.size()), &mapped,
                                 static_cast<utf8proc_option_t>(options | UTF8PROC_STABLE));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(mapped, std::free);
  return size < 0 ? std::string(text) : std::string(mapped, mapped + size);
}

utf8proc_category_t category(char32_t c) { return utf8proc_category(static_cast<utf8proc_int32_t>(c)); }

}  // namespace

std::size_t valid_length(std::string_view text) {
  std::size_t length = 0;
  for (utf8proc_int32_t c = 0; length < text.size();) {
    const auto step = read(text.substr(length), c);
    if (step < 0 || c == 0) break;
    length += step;
  }
  return length;
}

std::u32string decode(std::string_view text) {
  std::u32string characters;
  for (utf8proc_int32_t c = 0; !text.empty();) {
    const auto step = read(text, c);
    characters += step < 0 ? U'\uFFFD' : static_cast<char32_t>(c);
    text.remove_prefix(step < 0 ? 1 : step);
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

std::string composed(std::string_view text) { return normalised(text, UTF8PROC_COMPOSE); }

std::string plain_form(std::string_view text) { return normalised(text, UTF8PROC_COMPOSE | UTF8PROC_COMPAT); }

}  // namespace bayes::lang
