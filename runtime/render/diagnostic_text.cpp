#include <fmt/core.h>

#include <algorithm>

#include "runtime/render/characters.h"

namespace bayes {
namespace {

using namespace render;

/// The most columns of a long line that are shown before the span, of it, and after it.
constexpr int kContext = 80;

std::string shown_source(std::string_view source) {
  std::string text(source);
  std::ranges::replace(text, '\t', ' ');
  return printable(text);
}

std::string shortened_from_left(const std::string& text, int width) {
  int excess = width_of(text) - width;
  if (excess <= 0) return text;
  std::string end = "…";
  for_each_character(text, [&](std::string_view bytes, int columns) {
    if (excess < 0) end += bytes;
    excess -= columns;
  });
  return end;
}

/// Escapes each line by itself, so that a message may have several.
std::string indented_lines(std::string_view text, int indent) {
  std::string lines;
  for (std::size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    lines += printable(text.substr(0, end)) + '\n' + spaces(indent);
    text.remove_prefix(end + 1);
  }
  return lines + printable(text);
}

std::string excerpt(const Diagnostic& diagnostic, std::string_view colour, const TextStyle& style) {
  std::string_view line = diagnostic.source_line;
  while (line.ends_with('\r') || line.ends_with('\n')) line.remove_suffix(1);
  const std::size_t begin = std::min(diagnostic.span_begin, line.size());
  const std::size_t end = std::clamp(diagnostic.span_end, begin, line.size());
  const std::string before = shortened_from_left(shown_source(line.substr(0, begin)), kContext);
  const std::string span = shortened(shown_source(line.substr(begin, end - begin)), kContext);
  const std::string after = shortened(shown_source(line.substr(end)), kContext);
  const std::string number = fmt::format("{}", diagnostic.line);
  return fmt::format("{} {}{}{}\n{} {}{}\n", painted(" " + number + " |", kFaint, style), before, span, after,
                     painted(spaces(width_of(number) + 1) + " |", kFaint, style), spaces(width_of(before)),
                     painted(repeated("^", std::max(width_of(span), 1)), colour, style));
}

}  // namespace

std::string to_text(const Diagnostic& diagnostic, const TextStyle& style) {
  const bool is_error = diagnostic.severity == Severity::Error;
  const std::string_view colour = is_error ? kRed : kYellow;
  std::string text;
  if (diagnostic.line > 0) {
    text = fmt::format("{}:{}:{}: ", printable(diagnostic.file), diagnostic.line, diagnostic.column);
  }
  text += painted(is_error ? "error:" : "warning:", colour, style) + ' ';
  text += painted(indented_lines(diagnostic.message, 2), kBold, style) + '\n';
  if (diagnostic.line > 0 && !diagnostic.source_line.empty()) text += excerpt(diagnostic, colour, style);
  if (!diagnostic.help.empty())
    text += painted(" help:", kCyan, style) + ' ' + indented_lines(diagnostic.help, 7) + '\n';
  return text;
}

}  // namespace bayes
