#include "runtime/cli/printer.h"

#include <fmt/core.h>

#include <utility>

namespace bayes::cli {
namespace {

/// For a format that has no place for them.
void add_notes_as_warnings(Result& result) {
  std::set<std::string_view> told;
  for (const Output& output : result.outputs) {
    const auto* report = std::get_if<Report>(&output);
    if (report == nullptr) continue;
    for (const std::string& note : report->notes) {
      if (told.insert(note).second)
        result.diagnostics.push_back({.severity = Severity::Warning, .message = note});
    }
  }
}

}  // namespace

void Printer::stream(Options& options) {
  if (format_ != Format::Text) return;
  streaming_ = true;
  options.on_output = [this](const Output& output) {
    console_.print_block(to_text(output, console_.style()));
  };
}

void Printer::add(Result result) {
  failed_ = failed_ || !result.ok();
  inaccurate_ = inaccurate_ || !result.accurate();
  if (format_ == Format::Json) return console_.print(json_.add(result));
  if (format_ == Format::Csv) {
    csv_.add(result);
    add_notes_as_warnings(result);
  }
  if (format_ == Format::Text && !streaming_) {
    if (result.group) console_.print_block(fmt::format("== {} ==\n", printable(*result.group)));
    for (const Output& output : result.outputs) console_.print_block(to_text(output, console_.style()));
  }
  tell_diagnostics(result);
  if (format_ == Format::Html) page_.push_back(std::move(result));
}

void Printer::add_error(Diagnostic diagnostic) { add({{}, {std::move(diagnostic)}, {}}); }

void Printer::tell_diagnostics(const Result& result) {
  for (Diagnostic diagnostic : result.diagnostics) {
    if (result.group) {
      // Every group would repeat a warning about the script or the file.
      const bool is_warning = diagnostic.severity == Severity::Warning;
      if (is_warning && !warned_.insert(fmt::format("{} {}", diagnostic.line, diagnostic.message)).second)
        continue;
      diagnostic.message = fmt::format("in group {}: {}", printable(*result.group), diagnostic.message);
    }
    console_.tell(diagnostic);
  }
}

ExitStatus Printer::finish(const Script* script) {
  if (format_ == Format::Json) console_.print(json_.finish());
  if (format_ == Format::Csv && script != nullptr) console_.print(csv_.finish());
  if (format_ == Format::Html && script != nullptr) {
    console_.print(to_html_page(script->name(), script->passages(), page_, console_.style().digits));
  }
  return failed_ ? kFailure : inaccurate_ ? kInaccurate : kSuccess;
}

}  // namespace bayes::cli
