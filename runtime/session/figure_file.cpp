#include "runtime/session/figure_file.h"

#include <fmt/core.h>

#include <cstdio>

#include "runtime/session/targets.h"

namespace bayes::session {

std::string destination(eval::Evaluator& evaluator, const lang::Show& form,
                        const std::optional<std::string>& group) {
  constexpr std::string_view kExtension = ".svg";
  const lang::Term* term = form.plot ? term_after(evaluator, form, "to") : nullptr;
  if (term == nullptr) return {};
  std::string path = evaluator.text(*term, "a file's name");
  if (!path.ends_with(kExtension))
    evaluator.fail(term->span, "a plot is saved as SVG", "end the name with .svg");
  if (!evaluator.context().options.write_files && evaluator.context().integrates) {
    evaluator.fail(term->span, "this program does not let scripts write files",
                   "leave out `to`: the figure is in the result");
  }
  if (!group) return path;
  std::string suffix = "-";
  for (const unsigned char c : *group) {
    suffix += c < ' ' || std::string_view("/\\%:").find(static_cast<char>(c)) != std::string_view::npos
                  ? fmt::format("%{:02X}", c)
                  : std::string(1, static_cast<char>(c));
  }
  return path.insert(path.size() - kExtension.size(), suffix);
}

void save(const std::string& path, const std::string& text) {
  std::FILE* file = std::fopen(path.c_str(), "wb");
  const bool written = file != nullptr && std::fwrite(text.data(), 1, text.size(), file) == text.size();
  if ((file != nullptr && std::fclose(file) != 0) || !written) {
    throw Refusal(fmt::format("could not write {}", path),
                  "check that its folder exists and that the disk has room");
  }
}

}  // namespace bayes::session
