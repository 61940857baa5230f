#include "runtime/session/redeclare.h"

#include <fmt/core.h>

#include <set>

#include "runtime/session/compiled.h"

namespace bayes::session {
namespace {

bool is_function(const lang::Statement& statement) {
  const auto* let = statement.as<lang::Let>();
  return let != nullptr && let->value.is(lang::Term::Kind::Lambda);
}

void add_declared(const lang::Statement& statement, std::set<std::string_view>& names) {
  if (statement.declares()) names.insert(statement.name);
  if (const auto* rival = statement.as<lang::Rival>()) {
    for (const lang::Statement& inner : rival->body) add_declared(inner, names);
  }
}

}  // namespace

std::optional<std::vector<Step>> with_redeclaration(const std::vector<Step>& history, const Step& step) {
  const lang::Statement& statement = *step.statement;
  const auto old = std::ranges::find_if(history, [&](const Step& earlier) {
    const lang::Statement& other = *earlier.statement;
    return statement.declares() && other.declares() && other.name == statement.name &&
           is_function(other) == is_function(statement);
  });
  if (old == history.end()) return std::nullopt;
  const std::vector<std::string_view> needs = names_used(statement);
  const auto is_needed = [&](const Step& other) {
    return other.statement->declares() && std::ranges::count(needs, other.statement->name) > 0;
  };
  const auto uses_it = [&](const Step& other) {
    return other.statement->as<lang::Show>() == nullptr &&
           std::ranges::count(names_used(*other.statement), statement.name) > 0;
  };
  // A `let` goes as late as it can, so that a question in it sees the observations made since.
  auto place = statement.as<lang::Let>() != nullptr ? std::find_if(old + 1, history.end(), uses_it) : old + 1;
  for (auto later = place; later != history.end(); ++later) place = is_needed(*later) ? later + 1 : place;

  std::set<std::string_view> changed;
  add_declared(*old->statement, changed);
  std::vector<Step> steps(history.begin(), old);
  std::vector<Step> dependents = {step};
  for (auto later = old + 1; later != place; ++later) {
    const bool depends =
        std::ranges::any_of(names_used(*later->statement), [&](auto name) { return changed.contains(name); });
    if (depends && is_needed(*later)) {
      throw Refusal(
          fmt::format("`{}` cannot use `{}`, which depends on it", statement.name, later->statement->name));
    }
    if (depends) add_declared(*later->statement, changed);
    (depends ? dependents : steps).push_back(*later);
  }
  steps.insert(steps.end(), dependents.begin(), dependents.end());
  steps.insert(steps.end(), place, history.end());
  return steps;
}

}  // namespace bayes::session
