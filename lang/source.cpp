#include "lang/source.h"

#include <algorithm>

#include "lang/tokens.h"
#include "lang/unicode.h"

namespace bayes::lang {

Source::Source(std::string text, std::string name) : text_(std::move(text)), name_(std::move(name)) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text_.starts_with(kByteOrderMark)) text_.erase(0, kByteOrderMark.size());
  line_starts_.push_back(0);
  for (std::uint32_t i = 0; i < std::min(text_.size(), kMaxSourceBytes); ++i) {
    if (text_[i] == '\n' || (text_[i] == '\r' && text_[i + 1] != '\n')) line_starts_.push_back(i + 1);
  }
}

std::string_view Source::slice(Span span) const {
  return std::string_view(text_).substr(span.begin, span.end - span.begin);
}

std::string Source::quote(Span span) const {
  const std::string_view text = slice(span);
  if (text.find_first_of("\r\n") == std::string_view::npos) return std::string(text);
  std::string line;
  std::uint32_t previous_end = 0;
  for (const Token& token : tokenize(text)) {
    if (token.kind == Token::Kind::Comment || token.kind == Token::Kind::LineEnd) continue;
    if (token.span.begin > previous_end) line += ' ';
    line += text.substr(token.span.begin, token.span.end - token.span.begin);
    previous_end = token.span.end;
  }
  return line;
}

int Source::line_of(std::uint32_t offset) const {
  return static_cast<int>(std::ranges::upper_bound(line_starts_, offset) - line_starts_.begin());
}

Span Source::line_span(int line) const {
  const std::uint32_t begin = line_starts_[line - 1];
  auto end = line < line_count() ? line_starts_[line] : static_cast<std::uint32_t>(text_.size());
  while (end > begin && (text_[end - 1] == '\n' || text_[end - 1] == '\r')) --end;
  return {begin, end};
}

Diagnostic Source::diagnose(Span span, std::string message, std::string help) const {
  const int line = line_of(span.begin);
  const Span whole = line_span(line);
  const std::uint32_t begin = std::min(span.begin, whole.end);
  return {.message = std::move(message),
          .help = std::move(help),
          .file = name_,
          .line = line,
          .column = static_cast<int>(decode(slice({whole.begin, begin})).size()) + 1,
          .source_line = std::string(slice(whole)),
          .span_begin = begin - whole.begin,
          .span_end = std::clamp(span.end, begin, whole.end) - whole.begin};
}

}  // namespace bayes::lang
