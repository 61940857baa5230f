#pragma once

// Results as text. Every function returns a string, and labels from data stay text in each format.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bayes/reference.h"
#include "bayes/result.h"
#include "bayes/script.h"

namespace bayes {

struct TextStyle {
  /// The most significant digits shown. A number's error may support fewer.
  int digits = 6;
  /// Whether to use a terminal's colour codes.
  bool colour = false;
  /// In columns, for plots and prose.
  int width = 80;
  /// A longer table shows only its first and last rows. 0 shows all.
  std::size_t most_rows = 0;
};

/// Only the digits that the error supports; with the error if the number missed its tolerance.
std::string to_text(const Number& number, int digits = 6);
std::string to_text(const Report& report, const TextStyle& style = {});
std::string to_text(const Figure& figure, const TextStyle& style = {});
std::string to_text(const Output& output, const TextStyle& style = {});
/// The message, its place, the source line with the span underlined, and the help.
std::string to_text(const Diagnostic& diagnostic, const TextStyle& style = {});
std::string to_text(const Topic& topic, const TextStyle& style = {});
/// The text with control characters spelled out, so that it cannot command a terminal.
std::string printable(std::string_view text);
/// The words, wrapped to lines of at most `width` columns that each start with `indent` spaces.
std::string wrapped(std::string_view words, int width, int indent = 0);
/// The topics' names, by kind.
std::string to_text_index(std::span<const Topic> topics, const TextStyle& style = {});

std::string to_svg(const Figure& figure);
/// A fragment for a page or a notebook.
std::string to_html(const Report& report, int digits = 6);
std::string to_html(const Result& result, int digits = 6);
/// A self-contained page: the script's comments as prose, its statements, and the results of its runs.
std::string to_html_page(std::string_view file, std::span<const Passage> passages,
                         std::span<const Result> results, int digits = 6);
/// The reference manual.
std::string to_markdown(std::span<const Topic> topics);

/// Writes one JSON object a result at a time, so that many groups need not be held together.
class JsonWriter {
 public:
  [[nodiscard]] std::string add(const Result& result);
  [[nodiscard]] std::string finish();

 private:
  std::string open();

  bool opened_ = false;
  std::size_t reports_ = 0;
  std::string plots_;
  std::string diagnostics_;
};
std::string to_json(const Result& result);

/// Gathers every report of several results into one CSV table, with the columns of them all.
class CsvWriter {
 public:
  void add(const Result& result);
  [[nodiscard]] std::string finish() const;

 private:
  /// Cells that each start with a comma. Columns that appeared later are left off.
  struct Cells {
    std::string text;
    std::size_t count = 0;
  };
  struct Line {
    std::string key;
    Cells values;
    Cells errors;
  };

  bool grouped_ = false;
  std::vector<std::string> value_columns_;
  std::vector<std::string> error_columns_;
  std::vector<Line> lines_;
};
std::string to_csv(const Result& result);

}  // namespace bayes
