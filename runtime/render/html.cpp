#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "runtime/render/cells.h"
#include "runtime/render/characters.h"

namespace bayes {
namespace {

using namespace render;

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<style>
body { font: 16px/1.55 system-ui, sans-serif; color: #1c1c1c; background: #fff; max-width: 46rem; margin: 2.5rem auto; padding: 0 1rem }
h1 { font-size: 1.6rem; line-height: 1.25 }
h2 { font-size: 1.2rem; margin-top: 2rem; border-bottom: 1px solid #ddd }
p, h1 { overflow-wrap: anywhere }
code, pre { font: 0.875rem/1.5 ui-monospace, monospace }
pre { background: #f5f6f8; padding: 0.7rem 1rem; border-radius: 4px; white-space: pre-wrap; overflow-wrap: anywhere }
pre.error { background: #fdf0ec } pre.warning { background: #fdf8e6 }
figure { margin: 1.4rem 0; overflow-x: auto; break-inside: avoid }
figcaption { font-weight: 600; margin-bottom: 0.3rem } figcaption small, .note { color: #595959; font-weight: 400 }
.note { font-size: 0.875rem; margin: 0.3rem 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; border-block: 2px solid #1c1c1c }
th, td { padding: 0.2rem 0.75rem; text-align: left } thead th { border-bottom: 1px solid #1c1c1c }
tbody th { font-weight: 400 } tbody tr:nth-child(even) { background: #f8f9fa }
.number { text-align: right; white-space: nowrap }
figure > svg { max-width: 100%; height: auto }
</style>
)";

std::string notes_html(const std::vector<std::string>& notes) {
  std::string html;
  for (const std::string& note : notes)
    html += fmt::format("<p class=\"note\">{}</p>\n", markup_escaped(note));
  return html;
}

std::string html_of(const Output& output, int digits) {
  if (const auto* report = std::get_if<Report>(&output)) return to_html(*report, digits);
  const auto& figure = std::get<Figure>(output);
  return fmt::format("<figure>\n{}{}</figure>\n", to_svg(figure), notes_html(figure.notes));
}

std::string html_of(const Diagnostic& diagnostic) {
  return fmt::format("<pre class=\"{}\">{}</pre>\n",
                     diagnostic.severity == Severity::Error ? "error" : "warning",
                     markup_escaped(to_text(diagnostic)));
}

/// Blank lines part paragraphs, and backquotes mark code.
std::string prose_html(std::string_view text) {
  std::string html;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find("\n\n"), text.size());
    std::string paragraph = markup_escaped(text.substr(0, end));
    for (std::size_t open = paragraph.find('`'); open != std::string::npos;
         open = paragraph.find('`', open)) {
      const std::size_t close = paragraph.find('`', open + 1);
      if (close == std::string::npos) break;
      paragraph.replace(close, 1, "</code>").replace(open, 1, "<code>");
    }
    html += fmt::format("<p>{}</p>\n", paragraph);
    text.remove_prefix(std::min(end + 2, text.size()));
  }
  return html;
}

int line_of(const Output& output) {
  return std::visit([](const auto& shown) { return shown.line; }, output);
}

/// Each run of statements is followed by its own outputs.
std::string interleaved(std::span<const Passage> passages, const Result& result, int digits) {
  std::string html;
  auto output = result.outputs.begin();
  const auto add_outputs_through = [&](int line) {
    for (; output != result.outputs.end() && line_of(*output) <= line; ++output)
      html += html_of(*output, digits);
  };
  for (const Passage& passage : passages) {
    std::string text = passage.text;
    std::erase(text, '\r');
    html += passage.kind == Passage::Kind::Prose ? prose_html(text)
                                                 : fmt::format("<pre>{}</pre>\n", markup_escaped(text));
    add_outputs_through(passage.last_line);
  }
  add_outputs_through(std::numeric_limits<int>::max());
  for (const Diagnostic& diagnostic : result.diagnostics) html += html_of(diagnostic);
  return html;
}

std::string title_of(std::string_view file) {
  std::string title(file.substr(file.rfind('/') + 1));
  if (title.starts_with('<')) return "Bayesian analysis";
  if (title.ends_with(".bayes")) title.erase(title.rfind('.'));
  std::ranges::replace(title, '_', ' ');
  return title;
}

}  // namespace

std::string to_html(const Report& report, int digits) {
  std::vector<std::string_view> classes;
  std::string html = fmt::format("<figure>\n<figcaption>{}", markup_escaped(heading_of(report)));
  if (!report.method.empty()) html += fmt::format(" <small>({})</small>", markup_escaped(report.method));
  html += "</figcaption>\n<table>\n<thead><tr><th>name</th>";
  for (std::size_t c = 0; c < report.columns.size(); ++c) {
    classes.emplace_back(holds_numbers(report, c) ? " class=\"number\"" : "");
    html += fmt::format("<th{}>{}</th>", classes[c], markup_escaped(report.columns[c]));
  }
  html += "</tr></thead>\n<tbody>\n";
  for (const Row& row : report.rows) {
    html += fmt::format("<tr><th scope=\"row\">{}</th>", markup_escaped(row.name));
    for (std::size_t c = 0; c < row.cells.size(); ++c) {
      html += fmt::format("<td{}>{}</td>", classes[c], markup_escaped(shown_text(row.cells[c], digits)));
    }
    html += "</tr>\n";
  }
  return html + "</tbody>\n</table>\n" + notes_html(notes_of(report, digits)) + "</figure>\n";
}

std::string to_html(const Result& result, int digits) {
  std::string html = result.group ? fmt::format("<h2>{}</h2>\n", markup_escaped(*result.group)) : "";
  for (const Output& output : result.outputs) html += html_of(output, digits);
  for (const Diagnostic& diagnostic : result.diagnostics) html += html_of(diagnostic);
  return html;
}

std::string to_html_page(std::string_view file, std::span<const Passage> passages,
                         std::span<const Result> results, int digits) {
  std::string html = fmt::format("{0}<title>{1}</title>\n</head>\n<body>\n<h1>{1}</h1>\n", kHead,
                                 markup_escaped(title_of(file)));
  if (results.size() == 1 && !results.front().group) {
    html += interleaved(passages, results.front(), digits);
  } else {
    html += interleaved(passages, {}, digits);
    for (const Result& result : results) html += to_html(result, digits);
  }
  return html + "</body>\n</html>\n";
}

}  // namespace bayes
