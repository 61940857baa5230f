#include "stdlib/text/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>

namespace bayes {
namespace {

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

/// Text that is not UTF-8 comes back unchanged.
std::string mapped(std::string_view text, unsigned options) {
  utf8proc_uint8_t* result = nullptr;
  const auto size =
      utf8proc_map(bytes_of(text), std::ssize(text), &result,
                   static_cast<utf8proc_option_t>(options | UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(result, std::free);
  return size < 0 ? std::string(text) : std::string(result, result + size);
}

}  // namespace

Character take_character(std::string_view& text) {
  utf8proc_int32_t code = bytes_of(text)[0];
  const auto length = code < 0x80 ? 1 : utf8proc_iterate(bytes_of(text), std::ssize(text), &code);
  const Character character =
      length < 1 ? Character{text.substr(0, 1), -1} : Character{text.substr(0, length), code};
  text.remove_prefix(character.bytes.size());
  return character;
}

std::size_t utf8_prefix(std::string_view bytes) {
  constexpr std::uint64_t kHighBits = 0x8080808080808080;
  std::string_view rest = bytes;
  while (!rest.empty()) {
    // Large tables are nearly all ASCII, which is passed a word at a time.
    std::uint64_t word = kHighBits;
    if (rest.size() >= sizeof word) std::memcpy(&word, rest.data(), sizeof word);
    if ((word & kHighBits) == 0) {
      rest.remove_prefix(sizeof word);
    } else if (take_character(rest).code < 0) {
      return bytes.size() - rest.size() - 1;
    }
  }
  return bytes.size();
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

std::string composed(std::string_view text) { return is_ascii(text) ? std::string(text) : mapped(text, 0); }

std::string plain_form(std::string_view text) {
  return is_ascii(text) ? std::string(text) : mapped(text, UTF8PROC_COMPAT);
}

std::string folded(std::string_view text) {
  return mapped(text, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
}

}  // namespace bayes
