#include "runtime/session/compiled.h"

#include "runtime/repeat/kinds.h"
#include "runtime/report/registry.h"

namespace bayes::session {
namespace {

bool is_report_kind(std::string_view word) {
  return (word != "value" && find_report_kind(word) != nullptr) || find_repeated_kind(word) != nullptr;
}

void collect_names(const lang::Term& term, std::vector<std::string_view>& names) {
  const std::size_t before = names.size();
  if (term.is(lang::Term::Kind::Name) || term.is(lang::Term::Kind::Call)) names.emplace_back(term.text);
  for (const lang::Term& child : term.children) collect_names(child, names);
  if (!term.is(lang::Term::Kind::Lambda)) return;
  const auto is_parameter = [&](std::string_view name) {
    return std::ranges::count(std::span(term.children).first(term.children.size() - 1), name,
                              &lang::Term::text) > 0;
  };
  names.erase(std::remove_if(names.begin() + static_cast<std::ptrdiff_t>(before), names.end(), is_parameter),
              names.end());
}

}  // namespace

lang::Program parse(lang::Source source, std::function<bool(std::string_view)> is_declared) {
  return lang::parse(std::move(source), {is_report_kind, std::move(is_declared)});
}

const lang::Term& sole_expression(const lang::Program& program) {
  if (!program.errors.empty()) throw Error(program.errors.front());
  const auto* bare = program.statements.size() == 1 ? program.statements[0].as<lang::Bare>() : nullptr;
  if (bare == nullptr)
    throw Error(program.source.diagnose(program.source.line_span(1), "expected one expression here"));
  return bare->term;
}

std::vector<std::string_view> names_used(const lang::Statement& statement) {
  std::vector<std::string_view> names;
  for (const lang::Term* term : statement.terms()) collect_names(*term, names);
  return names;
}

std::vector<std::string> report_kind_names() {
  std::vector<std::string> names;
  for (const ReportKind* kind : report_kinds()) {
    if (is_report_kind(kind->name)) names.emplace_back(kind->name);
  }
  for (const RepeatedKind& kind : repeated_kinds()) names.emplace_back(kind.name);
  return names;
}

}  // namespace bayes::session
