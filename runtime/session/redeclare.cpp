#include "runtime/session/redeclare.h"

#include <fmt/core.h>

#include <set>

#include "runtime/eval/builtins/builtin.h"
#include "runtime/session/compiled.h"

namespace bayes::session {
namespace {

using Names = std::set<std::string_view>;
using Steps = std::vector<Step>;

bool is_function(const lang::Statement& statement) {
  const auto* let = statement.as<lang::Let>();
  return let != nullptr && let->value.is(lang::Term::Kind::Lambda);
}

bool is_output(const lang::Statement& statement) {
  return statement.as<lang::Show>() != nullptr || statement.as<lang::Bare>() != nullptr;
}

/// Whether it changes the answers to the questions below it.
bool informs(const lang::Statement& statement) {
  const auto* rival = statement.as<lang::Rival>();
  return statement.as<lang::Observe>() != nullptr || statement.as<lang::Assume>() != nullptr ||
         (rival != nullptr && std::ranges::any_of(rival->body, informs));
}

void add_declared(const lang::Statement& statement, Names& names) {
  if (statement.declares()) names.insert(statement.name);
  if (const auto* rival = statement.as<lang::Rival>()) {
    for (const lang::Statement& inner : rival->body) add_declared(inner, names);
  }
}

bool uses_any(const lang::Statement& statement, const Names& names) {
  return std::ranges::any_of(names_used(statement), [&](auto name) { return names.contains(name); });
}

bool calls_any(const lang::Term& term, const Names& functions) {
  return (term.is(lang::Term::Kind::Call) && functions.contains(term.text)) ||
         std::ranges::any_of(term.children, [&](const auto& child) { return calls_any(child, functions); });
}

class Redeclaration {
 public:
  Redeclaration(const Steps& history, Steps::const_iterator old, const Step& step)
      : history_(history), old_(old), step_(step) {
    for (const eval::Builtin& question : eval::questions()) questions_.insert(question.name());
    for (const Step& earlier : history) {
      if (is_function(*earlier.statement) && calls_question(*earlier.statement))
        questions_.insert(earlier.statement->name);
    }
  }

  [[nodiscard]] Steps run() const {
    if (Steps steps = with_dependents_moved_down(); keeps_meaning(steps)) return steps;
    if (Steps steps = with_needs_moved_up(); !asks(*step_.statement) && keeps_meaning(steps)) return steps;
    throw Refusal(fmt::format("the new `{}` would change which observations an earlier question saw",
                              step_.statement->name),
                  "give it another name, or start again with `:reset`");
  }

 private:
  [[nodiscard]] bool calls_question(const lang::Statement& statement) const {
    return std::ranges::any_of(statement.terms(), [&](auto* term) { return calls_any(*term, questions_); });
  }

  /// Whether it fixes a number from the observations above it.
  [[nodiscard]] bool asks(const lang::Statement& statement) const {
    return !is_function(statement) && !is_output(statement) && calls_question(statement);
  }

  [[nodiscard]] bool is_needed(const Step& other) const {
    return other.statement->declares() && uses_any(*step_.statement, {other.statement->name});
  }

  /// The end of the steps that the new one must follow.
  [[nodiscard]] Steps::const_iterator place() const {
    const lang::Statement& statement = *step_.statement;
    if (statement.as<lang::Let>() != nullptr && asks(statement)) return history_.end();
    const auto uses_it = [&](const Step& other) {
      return !is_output(*other.statement) && uses_any(*other.statement, {statement.name});
    };
    // A `let` goes as late as it can, so that it sees the replicates observed since.
    auto end =
        statement.as<lang::Let>() != nullptr ? std::find_if(old_ + 1, history_.end(), uses_it) : old_ + 1;
    for (auto later = end; later != history_.end(); ++later) end = is_needed(*later) ? later + 1 : end;
    return end;
  }

  [[nodiscard]] Steps with_dependents_moved_down() const {
    Names changed;
    add_declared(*old_->statement, changed);
    Steps steps(history_.begin(), old_);
    Steps moved = {step_};
    bool has_moved_data = false;
    const auto end = place();
    for (auto later = old_ + 1; later != end; ++later) {
      const lang::Statement& other = *later->statement;
      const bool depends = uses_any(other, changed) || (has_moved_data && (asks(other) || is_output(other)));
      if (depends && is_needed(*later)) {
        throw Refusal(
            fmt::format("`{}` cannot use `{}`, which depends on it", step_.statement->name, other.name));
      }
      if (depends) add_declared(other, changed);
      has_moved_data = has_moved_data || (depends && informs(other));
      (depends ? moved : steps).push_back(*later);
    }
    steps.insert(steps.end(), moved.begin(), moved.end());
    steps.insert(steps.end(), end, history_.end());
    return steps;
  }

  [[nodiscard]] Steps with_needs_moved_up() const {
    Names needs;
    std::ranges::copy(names_used(*step_.statement), std::inserter(needs, needs.end()));
    Steps moved = {step_};
    Steps rest;
    for (auto later = history_.end(); --later != old_;) {
      const lang::Statement& other = *later->statement;
      const bool is_wanted = other.declares() && needs.contains(other.name);
      if (is_wanted) std::ranges::copy(names_used(other), std::inserter(needs, needs.end()));
      (is_wanted ? moved : rest).push_back(*later);
    }
    Steps steps(history_.begin(), old_);
    steps.insert(steps.end(), moved.rbegin(), moved.rend());
    steps.insert(steps.end(), rest.rbegin(), rest.rend());
    return steps;
  }

  /// For each question that was asked before, the observations above it; and the models in order.
  [[nodiscard]] auto meaning_of(const Steps& steps) const {
    std::map<const lang::Statement*, std::set<const lang::Statement*>> seen_by;
    std::set<const lang::Statement*> seen;
    std::vector<std::string_view> models;
    for (const Step& step : steps) {
      const lang::Statement* statement = step.statement;
      if (statement->as<lang::Rival>() != nullptr &&
          old_->statement->form.index() == step_.statement->form.index())
        models.emplace_back(statement->name);
      if (statement == old_->statement || statement == step_.statement) continue;
      if (asks(*statement)) seen_by[statement] = seen;
      if (informs(*statement)) seen.insert(statement);
    }
    return std::pair(seen_by, models);
  }

  [[nodiscard]] bool keeps_meaning(const Steps& steps) const {
    return meaning_of(steps) == meaning_of(history_);
  }

  const Steps& history_;
  Steps::const_iterator old_;
  const Step& step_;
  /// The built-in ones, and the functions that call them.
  Names questions_;
};

}  // namespace

std::optional<std::vector<Step>> with_redeclaration(const std::vector<Step>& history, const Step& step) {
  const lang::Statement& statement = *step.statement;
  const auto old = std::ranges::find_if(history, [&](const Step& earlier) {
    const lang::Statement& other = *earlier.statement;
    return statement.declares() && other.declares() && other.name == statement.name &&
           is_function(other) == is_function(statement);
  });
  if (old == history.end()) return std::nullopt;
  return Redeclaration(history, old, step).run();
}

}  // namespace bayes::session
