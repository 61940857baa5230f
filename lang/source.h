#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "bayes/diagnostic.h"

namespace bayes::lang {

inline constexpr std::size_t kMaxSourceBytes = std::size_t{8} << 20U;
inline constexpr int kMaxNesting = 200;

/// A range of bytes in a source.
struct Span {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
};

/// The text of a script, which turns spans into lines and columns.
class Source {
 public:
  Source(std::string text, std::string name);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string_view slice(Span span) const;
  /// The text of the span on one line, without comments.
  [[nodiscard]] std::string quote(Span span) const;
  /// Lines count from 1.
  [[nodiscard]] int line_of(std::uint32_t offset) const;
  [[nodiscard]] int line_count() const { return static_cast<int>(line_starts_.size()); }
  /// Without its line end.
  [[nodiscard]] Span line_span(int line) const;
  [[nodiscard]] Diagnostic diagnose(Span span, std::string message, std::string help = {}) const;

 private:
  std::string text_;
  std::string name_;
  std::vector<std::uint32_t> line_starts_;
};

}  // namespace bayes::lang
