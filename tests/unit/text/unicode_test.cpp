#include "stdlib/text/unicode.h"

#include <doctest/doctest.h>

namespace bayes {

TEST_CASE("characters are taken whole, and a stray byte alone") {
  std::string_view text = "a\u03B8\xE9\U0001F3B2";
  for (const int code : {0x61, 0x3B8, -1, 0x1F3B2}) CHECK(take_character(text).code == code);
  CHECK(text.empty());
}

TEST_CASE("the valid start ends at the first stray byte, wherever in a word that lies") {
  for (std::size_t length = 0; length < 20; ++length) {
    const std::string valid = std::string(length, 'x') + "\u00E9";
    CHECK(utf8_prefix(valid) == valid.size());
    CHECK(utf8_prefix(valid + "\xE9 and more") == valid.size());
    CHECK(utf8_prefix(valid + "\xC3") == valid.size());
  }
}

TEST_CASE("each normal form drops more differences than the last") {
  const std::string text = "\uFF21e\u0301";
  CHECK((composed(text) == "\uFF21\u00E9"));
  CHECK((plain_form(text) == "A\u00E9"));
  CHECK((folded(text) == "a\u00E9"));
  CHECK((composed("\xE9") == "\xE9"));
}

}  // namespace bayes
