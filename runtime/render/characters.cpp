#include "runtime/render/characters.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>

#include "stdlib/text/unicode.h"

namespace bayes {
namespace {

/// Controls, line separators, the marks that reverse the direction of text, and what XML forbids.
bool is_unsafe(int code) {
  return code < ' ' || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069) || code == 0xFFFE || code == 0xFFFF;
}

std::string spelled_out(const Character& character) {
  switch (character.code) {
    case '\n': return "\\n";
    case '\r': return "\\r";
    case '\t': return "\\t";
    default:
      return character.bytes.size() == 1
                 ? fmt::format("\\x{:02x}", static_cast<unsigned char>(character.bytes[0]))
                 : fmt::format("\\u{:04x}", character.code);
  }
}

}  // namespace

std::string printable(std::string_view text) {
  if (std::ranges::none_of(text, [](unsigned char c) { return c < ' ' || c >= 0x7F; }))
    return std::string(text);
  std::string safe;
  while (!text.empty()) {
    const Character character = take_character(text);
    is_unsafe(character.code) ? safe += spelled_out(character) : safe += character.bytes;
  }
  return safe;
}

std::string wrapped(std::string_view words, int width, int indent) {
  std::string lines;
  int column = 0;
  while (!words.empty()) {
    const std::string_view word = words.substr(0, words.find_first_of(" \n"));
    words.remove_prefix(std::min(word.size() + 1, words.size()));
    if (word.empty()) continue;
    const int word_width = render::width_of(word);
    if (column > 0 && column + 1 + word_width > width) {
      lines += '\n';
      column = 0;
    }
    const int gap = column == 0 ? indent : 1;
    lines.append(gap, ' ').append(word);
    column += gap + word_width;
  }
  return lines + '\n';
}

namespace render {

void for_each_character(std::string_view text, const std::function<void(std::string_view, int)>& visit) {
  while (!text.empty()) {
    const Character character = take_character(text);
    visit(character.bytes, character.code < 0x80 ? 1 : utf8proc_charwidth(character.code));
  }
}

int width_of(std::string_view text) {
  if (is_ascii(text)) return static_cast<int>(text.size());
  int width = 0;
  for_each_character(text, [&](std::string_view /*bytes*/, int columns) { width += columns; });
  return width;
}

std::string shortened(std::string_view text, int width) {
  if (width_of(text) <= width) return std::string(text);
  std::string start;
  int used = 0;
  for_each_character(text, [&](std::string_view bytes, int columns) {
    used += columns;
    if (used < width) start += bytes;
  });
  return start + "…";
}

std::string spaces(int count) { return std::string(std::max(count, 0), ' '); }

std::string repeated(std::string_view text, int count) {
  std::string copies;
  for (int i = 0; i < count; ++i) copies += text;
  return copies;
}

std::string padded_right(std::string_view text, int width) {
  return std::string(text) + spaces(width - width_of(text));
}
std::string padded_left(std::string_view text, int width) {
  return spaces(width - width_of(text)).append(text);
}

std::string markup_escaped(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    const Character character = take_character(text);
    switch (character.code) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      case '"': escaped += "&quot;"; break;
      case '\'': escaped += "&#39;"; break;
      case '\n':
      case '\t': escaped += character.bytes; break;
      default: escaped += printable(character.bytes);
    }
  }
  return escaped;
}

std::string painted(std::string_view text, std::string_view code, const TextStyle& style) {
  if (!style.colour || code.empty() || text.empty()) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", code, text);
}

}  // namespace render
}  // namespace bayes
