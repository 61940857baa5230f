#include "runtime/data/cell.h"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace bayes {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kDigits = "0123456789";
constexpr std::size_t kLongestNumber = 400;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::optional<double> read_plain(std::string_view text) {
  double value = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (failure != std::errc() || end != text.data() + text.size()) return std::nullopt;
  // A long identifier would lose digits, and so merge with its neighbours.
  const bool rounded = std::abs(value) >= 0x1p53 && std::ranges::all_of(text, is_digit) &&
                       !text.ends_with(fmt::format("{:.0f}", value));
  return rounded ? std::nullopt : std::optional(value);
}

/// Whether the text is one to three digits and then groups of three, each after the mark.
bool is_grouped(std::string_view text, char mark) {
  if (text.starts_with('-')) text.remove_prefix(1);
  if (text.size() < 5 || text.size() % 4 == 0 || text.front() == '0') return false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if ((text.size() - i) % 4 == 0 ? text[i] != mark : !is_digit(text[i])) return false;
  }
  return true;
}

bool is_doubtful(std::string_view text, char mark) {
  return text.size() >= 5 && text[text.size() - 4] == mark && is_grouped(text, mark);
}

/// Respells full-width characters, the typographic minus and the spaces and apostrophes that group digits.
std::string respelled(std::string_view text) {
  std::string ascii;
  while (!text.empty()) {
    int c = take_character(text).code;
    constexpr int kFullWidthShift = U'！' - '!';
    if (c >= '!' + kFullWidthShift && c <= '~' + kFullWidthShift) c -= kFullWidthShift;
    if (c == U'−') c = '-';
    if (c == U'\u00A0' || c == U'\u202F' || c == U'\u2009' || c == U'’' || c == '\'') c = ' ';
    if (c < 0 || c > '~') return {};
    ascii += static_cast<char>(c);
  }
  if (ascii.starts_with('+') && !ascii.starts_with("+-")) ascii.erase(0, 1);
  return ascii;
}

std::optional<NumberCell> read_with_point(std::string_view text) {
  const std::optional<double> value = read_plain(text);
  if (!value) return std::nullopt;
  if (is_doubtful(text, '.')) return NumberCell{*value, Notation::DoubtfulPoint};
  return NumberCell{*value, std::ranges::find(text, '.') == text.end() ? Notation::Whole : Notation::Point};
}

std::optional<NumberCell> read_with_comma(std::string text) {
  if (text.find('.') != std::string::npos) return std::nullopt;
  const Notation notation = is_doubtful(text, ',') ? Notation::DoubtfulComma : Notation::Comma;
  std::ranges::replace(text, ',', '.');
  const std::optional<double> value = read_plain(text);
  return value ? std::optional(NumberCell{*value, notation}) : std::nullopt;
}

std::optional<NumberCell> read_grouped(std::string text) {
  const std::size_t first_mark = text.find_first_not_of(kDigits, 1);
  if (first_mark == std::string::npos) return std::nullopt;
  const char mark = text[first_mark];
  const std::size_t whole_end = text.find_first_not_of(std::string(kDigits) + mark, 1);
  if (" .,"sv.find(mark) == std::string::npos || text.rfind(mark) > whole_end ||
      !is_grouped(text.substr(0, whole_end), mark)) {
    return std::nullopt;
  }
  std::erase(text, mark);
  std::optional<NumberCell> cell = read_with_point(text);
  if (!cell) cell = read_with_comma(text);
  if (cell && mark != ' ') cell->notation = mark == ',' ? Notation::GroupedPoint : Notation::GroupedComma;
  return cell;
}

}  // namespace

std::string_view trim_cell(std::string_view text) {
  static constexpr std::array kPadding = {" "sv,  "\t"sv,     "\r"sv,     "\n"sv,
                                          "\0"sv, "\u00A0"sv, "\u3000"sv, "\uFEFF"sv};
  const auto is_visible = [](char c) { return c > ' ' && c <= '~'; };
  for (std::size_t before = 0; before != text.size() && !text.empty();) {
    if (is_visible(text.front()) && is_visible(text.back())) break;
    before = text.size();
    for (const std::string_view pad : kPadding) {
      if (text.starts_with(pad)) text.remove_prefix(pad.size());
      if (text.ends_with(pad)) text.remove_suffix(pad.size());
    }
  }
  return text;
}

std::optional<NumberCell> read_number_cell(std::string_view text) {
  if (text.size() == 1 && is_digit(text[0]))
    return NumberCell{static_cast<double>(text[0] - '0'), Notation::Whole};
  if (auto cell = read_with_point(text)) return cell;
  if (text.size() > kLongestNumber) return std::nullopt;
  const std::string ascii = respelled(text);
  if (auto cell = read_with_comma(ascii); cell && ascii.find(',') != std::string::npos) return cell;
  if (auto cell = read_with_point(ascii)) return cell;
  return read_grouped(ascii);
}

std::optional<bool> read_boolean_cell(std::string_view text) {
  const auto is = [&](std::string_view word) {
    return text.size() == word.size() && strncasecmp(text.data(), word.data(), word.size()) == 0;
  };
  if (is("true")) return true;
  if (is("false")) return false;
  return std::nullopt;
}

std::string cite_cell(std::string_view text) {
  std::size_t shown = 60;
  if (text.size() <= shown) return fmt::format("\"{}\"", text);
  while (shown > 0 && (static_cast<unsigned char>(text[shown]) & 0xC0U) == 0x80U) --shown;
  return fmt::format("\"{}...\"", text.substr(0, shown));
}

}  // namespace bayes
