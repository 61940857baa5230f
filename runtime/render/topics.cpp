// The reference, for a terminal and as a page of the manual.

#include <fmt/core.h>
#include <fmt/format.h>

#include <array>

#include "runtime/render/characters.h"

namespace bayes {
namespace {

using namespace render;

struct Section {
  Topic::Kind kind;
  std::string_view heading;
};

constexpr std::array<Section, 5> kSections = {{{Topic::Kind::Statement, "Statements"},
                                               {Topic::Kind::Distribution, "Distributions"},
                                               {Topic::Kind::Function, "Functions"},
                                               {Topic::Kind::Question, "Questions"},
                                               {Topic::Kind::Report, "Reports"}}};

std::string indented(std::string_view lines, int indent) {
  std::string text;
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    text.append(spaces(indent)).append(line).append("\n");
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
  }
  return text;
}

std::string markdown_of(const Topic& topic) {
  std::string text =
      fmt::format("\n### {}\n\n{}\n{}\n", topic.name, indented(topic.signature, 4), topic.summary);
  if (!topic.aliases.empty()) text += fmt::format("Also written `{}`.\n", fmt::join(topic.aliases, "`, `"));
  if (!topic.formula.empty()) text += fmt::format("\n```text\n{}```\n", indented(topic.formula, 0));
  return text + fmt::format("\n```bayes\n{}```\n", indented(topic.example, 0));
}

}  // namespace

std::string to_text(const Topic& topic, const TextStyle& style) {
  std::string text = painted(topic.signature, kBold, style) + "\n\n" + wrapped(topic.summary, style.width, 2);
  if (!topic.aliases.empty()) text += fmt::format("  Also written {}.\n", fmt::join(topic.aliases, ", "));
  if (!topic.formula.empty()) text += '\n' + indented(topic.formula, 4);
  return text + "\n  Example:\n" + indented(topic.example, 4);
}

std::string to_text_index(std::span<const Topic> topics, const TextStyle& style) {
  std::string text;
  for (const Section& section : kSections) {
    std::string names;
    for (const Topic& topic : topics) names += topic.kind == section.kind ? topic.name + ' ' : "";
    text += painted(section.heading, kBold, style) + '\n' + wrapped(names, style.width, 2) + '\n';
  }
  return text;
}

std::string to_markdown(std::span<const Topic> topics) {
  std::string text =
      "# Reference\n\nEvery name that a script can use. `bayes help NAME` prints one entry, and\n"
      "`bayes help --markdown` writes this page from the interpreter's own tables.\n\n";
  for (const Section& section : kSections) {
    std::string anchor(section.heading);
    anchor[0] = static_cast<char>(std::tolower(anchor[0]));
    text += fmt::format("- [{}](#{})\n", section.heading, anchor);
  }
  for (const Section& section : kSections) {
    text += fmt::format("\n## {}\n", section.heading);
    for (const Topic& topic : topics) text += topic.kind == section.kind ? markdown_of(topic) : "";
  }
  return text;
}

}  // namespace bayes
